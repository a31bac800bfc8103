"""CSV that a spreadsheet opens as it was written."""

import csv
import io
from collections.abc import Iterable

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_line(cells: Iterable[str | float | None]) -> str:
    """An apostrophe goes before text that a spreadsheet would run as a formula."""
    inert = (f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell for cell in cells)
    csv.writer(line := io.StringIO()).writerow(inert)
    return line.getvalue().removesuffix("\r\n")
