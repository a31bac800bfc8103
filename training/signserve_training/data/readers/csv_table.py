"""Reads a table however people save one: any common encoding and separator, a title, empty rows, any case."""

import csv
import io
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import CharsetMatch, from_bytes

from signserve.errors import SignserveError
from signserve_training.console import console

_SEPARATORS = ",;\t|"
_MAX_TITLE_ROWS = 20
# Unicode, and what Excel's plain "CSV" is in each part of the world.
_ENCODINGS = [
    "utf_8",
    "utf_16",
    "utf_32",
    "cp1252",
    "cp1250",
    "cp1251",
    "cp1253",
    "cp1256",
    "cp932",
    "cp949",
    "gb18030",
]
_MAX_WESTERN_CHAOS = (
    0.3  # by charset-normalizer's measure, Western text is under this, and other scripts read as it over
)

csv.field_size_limit(1 << 28)  # a cell of SPOTER's holds a whole clip's values


@dataclass(frozen=True, slots=True)
class Row:
    """Cells are text, so that `007`, `null` and `NA` stay what they are. Headings are in `heading_key`'s form."""

    place: str
    cells: dict[str, str]

    def first(self, *headings: str) -> str:
        return next((self.cells[heading] for heading in headings if heading in self.cells), "")


def heading_key(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())


def read_table(path: Path, is_header: Callable[[set[str]], bool], encoding: str | None) -> list[Row]:
    """The rows under the first line that `is_header` accepts; none if there is no such line."""
    text = read_text(path, encoding)
    for separator in _SEPARATORS:
        lines = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=separator != "\t")
        try:
            for cells in lines:
                headings = list(map(heading_key, cells))
                if is_header(set(headings)):
                    places = ((f"{path.name}, line {lines.line_num}", cells) for cells in lines)
                    return [row for place, cells in places if (row := _row(place, headings, cells))]
                if lines.line_num > _MAX_TITLE_ROWS:
                    break
        except csv.Error as error:
            raise SignserveError("bad_table", f"{path.name}, line {lines.line_num}: {error}.") from error
    return []


def _row(place: str, headings: list[str], cells: list[str]) -> Row | None:
    cells = [cell.strip() for cell in cells]
    if not any(cells) or list(map(heading_key, cells)) == headings:
        return None
    if any(cells[len(headings) :]):
        raise SignserveError(
            "bad_table", f"{place} has more cells than the header. Quote a cell that holds a separator."
        )
    return Row(place, dict(zip(headings, cells + [""] * len(headings), strict=False)))


def read_text(path: Path, encoding: str | None) -> str:
    """In `encoding`, or else in the one that fits best, which is named on the terminal unless it is UTF-8."""
    content = path.read_bytes()
    if content.startswith(b"PK\x03\x04"):
        raise SignserveError("bad_table", "The table is a spreadsheet or an archive. Save it as CSV.")
    matches = from_bytes(content, cp_isolation=[encoding] if encoding else _ENCODINGS, threshold=math.inf)
    if not matches:
        message = (
            f"{path.name} is not {encoding or 'readable'} text. Save it as UTF-8, or set data.encoding to its own."
        )
        raise SignserveError("bad_table", message)
    match = max(matches, key=_preference)
    if not encoding and "utf_8" not in match.could_be_from_charset:
        console.print(f"Reading {path.name} as {match.encoding}. If its glosses are garbled, set data.encoding.")
    return str(match).rstrip("\x1a")


def _preference(match: CharsetMatch) -> tuple[bool, bool]:
    """A list of single words is too little text to tell Latin code pages apart, so the commonest ones win ties."""
    encodings = match.could_be_from_charset
    return "utf_8" in encodings, "cp1252" in encodings and match.chaos < _MAX_WESTERN_CHAOS
