"""Reads a table however people save one: any common encoding and separator, a title, empty rows, any case."""

import csv
import io
import json
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from signserve.errors import SignserveError
from signserve.tables import find_header, heading_key
from signserve_training.console import console

# What Excel's plain "CSV" is in each part of the world.
_CODE_PAGES = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1256", "cp932", "cp949", "gb18030"]
_MAX_CHAOS = 0.3  # charset-normalizer's own limit of 0.2 rules out the right one for a list of Portuguese words

csv.field_size_limit(1 << 28)  # a cell of SPOTER's holds a whole clip's values


@dataclass(frozen=True, slots=True)
class Row:
    """Cells are text, so that `007`, `null` and `NA` stay what they are. Headings are in `heading_key`'s form."""

    place: str
    cells: dict[str, str]

    def first(self, *headings: str) -> str:
        return next((self.cells[heading] for heading in headings if heading in self.cells), "")


def read_table(path: Path, is_header: Callable[[set[str]], bool], encoding: str | None) -> list[Row]:
    """The rows under the first line that `is_header` accepts; none if there is no such line."""
    try:
        header, lines = find_header(io.StringIO(read_text(path, encoding), newline=""), is_header)
        headings = list(map(heading_key, header))
        return [row for cells in lines if (row := _row(f"{path.name}, line {lines.line_num}", headings, cells))]
    except csv.Error as error:
        raise SignserveError("bad_table", f"{path.name} cannot be read: {error}.") from error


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
    """In `encoding`, or else in Unicode, or else in a code page that fits, which is named on the terminal."""
    content = path.read_bytes()
    if content.startswith(b"PK\x03\x04"):
        raise SignserveError("bad_table", "The table is a spreadsheet or an archive. Save it as CSV.")
    with suppress(UnicodeError, LookupError):
        return content.decode(encoding or json.detect_encoding(content)).strip("\ufeff\x1a")
    found = from_bytes(content, cp_isolation=_CODE_PAGES, threshold=math.inf)  # or it gives up at one odd stretch
    if encoding or not (matches := [match for match in found if match.chaos < _MAX_CHAOS]):
        advice = "Save it as UTF-8, or set data.encoding to its own."
        raise SignserveError("bad_table", f"{path.name} is not {encoding or 'readable'} text. {advice}")
    # Single words are too little text to tell Latin code pages apart: the best match for `niño` is `nińo`.
    match = max(matches, key=lambda each: "cp1252" in each.could_be_from_charset)
    console.print(f"Reading {path.name} as {match.encoding}. If its glosses are garbled, set data.encoding.")
    return str(match).rstrip("\x1a")
