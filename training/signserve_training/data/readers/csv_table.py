"""Reads a table however people save one: any common separator, a title, empty rows, any case."""

import csv
import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from signserve.errors import SignserveError
from signserve.tables import find_header, heading_key

csv.field_size_limit(1 << 28)  # a cell of SPOTER's holds a whole clip's values


@dataclass(frozen=True, slots=True)
class Row:
    """Cells are text, so that `007`, `null` and `NA` stay what they are. They go by their headings' keys."""

    place: str
    cells: dict[str, str]

    def first(self, *keys: str) -> str:
        return next((self.cells[key] for key in keys if key in self.cells), "")


@dataclass(frozen=True)
class Table:
    """`headings` are as the file writes them, by their keys. A repeated heading's key ends in `#` and its place."""

    path: Path
    headings: dict[str, str]
    rows: list[Row]


def read_table(path: Path, is_header: Callable[[set[str]], bool], encoding: str | None) -> Table:
    """What is under the first line that `is_header` accepts. With no such line, it has no headings and no rows."""
    try:
        header, lines = find_header(io.StringIO(read_text(path, encoding), newline=""), is_header)
        plain = list(map(heading_key, header))
        keys = [key if key and plain.index(key) == n else f"{key}#{n + 1}" for n, key in enumerate(plain)]
        rows = []
        for line in lines:
            place, cells = f"{path.name}, line {lines.line_num}", [cell.strip() for cell in line]
            if any(cells[len(keys) :]):
                fault = f"{place} has more cells than the header."
                raise SignserveError("bad_table", f"{fault} Quote a cell that holds a separator.")
            if any(cells) and list(map(heading_key, cells)) != plain:
                rows.append(Row(place, dict(zip(keys, cells + [""] * len(keys), strict=False))))
    except csv.Error as error:
        raise SignserveError("bad_table", f"{path.name} cannot be read: {error}.") from error
    return Table(path, {key: " ".join(each.split()) for key, each in zip(keys, header, strict=True)}, rows)


def read_text(path: Path, encoding: str | None) -> str:
    """In `encoding`, or else in Unicode. Single words are too little text to tell one code page from another."""
    content = path.read_bytes()
    if content.startswith(b"PK\x03\x04"):
        raise SignserveError("bad_table", f"{path.name} is a spreadsheet or an archive. Save it as CSV.")
    try:
        return content.decode(encoding or json.detect_encoding(content)).strip("\ufeff\x1a")
    except UnicodeDecodeError as error:
        line = len(content[: error.end].splitlines())
        message = (
            f"{path.name}, line {line}, is not {encoding or 'UTF-8'} text. Save the table as CSV UTF-8, or name its "
            "encoding with --encoding. Excel uses cp1252 in Western Europe and the Americas, cp1250 in Central Europe, "
            "and cp1251 for Cyrillic."
        )
        raise SignserveError("bad_table", message) from error
