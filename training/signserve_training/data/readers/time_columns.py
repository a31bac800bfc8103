"""A table's start and end columns, which cut a clip out of a longer recording."""

import re
from pathlib import Path

from signserve.errors import SignserveError
from signserve_training.data.dataset import Excerpt
from signserve_training.data.readers.csv_table import Row

# In `heading_key`'s form. ELAN's own tables say "Begin Time - ss.msec" and "Begin Time - msec".
_HEADING = re.compile(
    r"(?P<frame>frame)?(?:(?P<start>start|begin|onset)|end|stop|offset)(?:time)?"
    r"(?:(?P<ms>ms|msec|milliseconds)|(?P<frames>frame)|s|sec|seconds|ssmsec|hhmmssms)?"
)
_TIME = re.compile(r"(\d+:){0,2}\d+([.,]\d+)?([Ee][-+]?\d\d?)?")
_MAY_BE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def excerpt_of(row: Row, path: Path, fps: float | None) -> Excerpt:
    """An empty cell, or a negative end, stands for the recording's own start or end."""
    times: dict[str, float] = {}
    for heading, text in row.cells.items():
        if (column := _HEADING.fullmatch(heading)) and text and not text.startswith("-"):
            times.setdefault("start_ms" if column["start"] else "end_ms", _milliseconds(text, column, fps, row.place))
    excerpt = Excerpt(path, times.get("start_ms", 0), times.get("end_ms", float("inf")))
    if excerpt.end_ms <= excerpt.start_ms:
        raise SignserveError("bad_table", f"{row.place}: the end is not after the start.")
    return excerpt


def _milliseconds(text: str, column: re.Match[str], fps: float | None, place: str) -> float:
    if not _TIME.fullmatch(text):
        raise SignserveError("bad_table", f"{place}: {text!r} is no time. Write seconds, such as 62.5 or 1:02.5.")
    if (column["ms"] or column["frame"] or column["frames"]) and _MAY_BE_THOUSANDS.fullmatch(text):
        raise SignserveError("bad_table", f"{place}: {text!r} may have a thousands separator. Write a whole number.")
    value = sum(float(part) * 60**power for power, part in enumerate(reversed(text.replace(",", ".").split(":"))))
    if not (column["frame"] or column["frames"]):
        return value if column["ms"] and ":" not in text else 1000 * value
    if not fps:
        raise SignserveError(
            "bad_table", f"{place} counts in frames. Give seconds, or for single signs set data.fps to their rate."
        )
    return 1000 * value / fps
