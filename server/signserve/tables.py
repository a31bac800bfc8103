"""CSV as people save it, and CSV that a spreadsheet opens as it was written."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import Any

_SEPARATORS = ",;\t|"
_MAX_TITLE_ROWS = 20
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def heading_key(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())


def heading_words(heading: str) -> list[str]:
    """In lower case: `videoFile_2` has `video`, `file` and `2`."""
    return re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", heading).casefold())


def find_header(lines: Iterator[str], is_header: Callable[[set[str]], bool]) -> tuple[list[str], Any]:
    """The first row whose headings' keys `is_header` accepts, and a `csv.reader` of the rest. Both may be empty.

    `csv.Sniffer` is misled by a title, and by decimal commas.
    """
    head = list(islice(lines, _MAX_TITLE_ROWS + 1))
    for start, line in enumerate(head):
        for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
            reader = partial(csv.reader, delimiter=separator, skipinitialspace=separator != "\t")
            if is_header(set(map(heading_key, set(next(reader(head[start:])))))):
                rows = reader(chain([""] * start, head[start:], lines))  # a title counts in `line_num`
                return next(islice(rows, start, None)), rows
    return [], csv.reader([])


def csv_line(cells: Iterable[str | float | None]) -> str:
    """An apostrophe goes before text that a spreadsheet would run as a formula."""
    inert = (f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell for cell in cells)
    csv.writer(line := io.StringIO()).writerow(inert)
    return line.getvalue().removesuffix("\r\n")
