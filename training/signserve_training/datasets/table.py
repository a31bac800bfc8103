"""Reads a table however people save one: any common encoding and separator, a title, empty rows, any case."""

import codecs
import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from signserve.errors import SignserveError

_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 20

csv.field_size_limit(1 << 28)  # a cell of SPOTER's holds a whole clip's values


@dataclass(frozen=True)
class Row:
    """Cells are text, so that `007`, `null` and `NA` stay what they are. Headings are in `heading_key`'s form."""

    place: str
    cells: dict[str, str]

    def first(self, *headings: str) -> str:
        return next((self.cells[heading] for heading in headings if heading in self.cells), "")


def heading_key(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())


def read_table(path: Path, is_header: Callable[[set[str]], bool]) -> list[Row]:
    """The rows under the first line that `is_header` accepts; none if there is no such line."""
    text = decode_text(path.read_bytes())
    for separator in _SEPARATORS:
        lines = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=separator != "\t")
        try:
            for cells in lines:
                headings = list(map(heading_key, cells))
                if is_header(set(headings)):
                    places = ((f"{path.name}, line {lines.line_num}", cells) for cells in lines)
                    return [row for place, cells in places if (row := _row(place, headings, cells))]
                if lines.line_num > _MOST_TITLE_ROWS:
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


def decode_text(content: bytes) -> str:
    if content.startswith(b"PK\x03\x04"):
        raise SignserveError("bad_table", "The table is a spreadsheet or an archive. Save it as CSV.")
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", errors="replace")
    try:
        return content.decode("utf-8-sig").rstrip("\x1a")
    except UnicodeDecodeError:
        return content.decode("cp1252", errors="replace")  # what Excel's plain "CSV" is in the West
