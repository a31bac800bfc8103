"""A table's start and end columns, which cut a clip out of a longer recording."""

import math
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from signserve.errors import SignserveError
from signserve.media.video import frame_rate
from signserve.tables import heading_words
from signserve_training.data.readers.csv_table import Row, Table
from signserve_training.data_formats import ReadOptions, Role, TimeUnit

_TIME = re.compile(r"(\d+:){0,2}\d*[.,]?\d+([Ee][-+]?\d\d?)?")
_MAY_BE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_ROLES: tuple[Role, ...] = ("start", "end", "duration")
_UNITS = {"s": "seconds", "ms": "milliseconds", "frames": "frames"}


def is_time(text: str) -> bool:
    return bool(_TIME.fullmatch(text.removeprefix("-")))


class TimeColumns:
    """Their unit is the one that is given, or else the one in the heading, or else seconds."""

    def __init__(self, table: Table, columns: Mapping[Role, str], options: ReadOptions) -> None:
        self._keys = {role: columns[role] for role in _ROLES if role in columns}
        self._units = {role: options.time_unit or _unit(table.headings[key]) for role, key in self._keys.items()}
        self._fps = options.fps
        self._own_rate = cache(_frame_rate)

    def unit_of(self, role: Role) -> str:
        """In words that follow a column's name; none for a role that is no time."""
        if role not in self._units:
            return ""
        rate = f" at {self._fps:g} a second" if self._fps else " at each video's own rate"
        return f", in {_UNITS[self._units[role]]}{rate if self._units[role] == 'frames' else ''}"

    def has_gap(self, row: Row) -> bool:
        return not all(
            row.cells[key] for role, key in self._keys.items() if role != "duration" or "end" not in self._keys
        )

    def stretch(self, row: Row, recording: Path) -> tuple[float, float]:
        """In milliseconds. An empty or negative cell stands for the recording's own start or end."""
        cells = {role: row.cells[key] for role, key in self._keys.items()}
        times = {
            role: self._milliseconds(text, self._units[role], recording, row.place)
            for role, text in cells.items()
            if text and not text.startswith("-")
        }
        start_ms = times.get("start", 0)
        end_ms = times.get("end", start_ms + times.get("duration", math.inf))
        if end_ms <= start_ms:
            raise SignserveError("bad_table", f"{row.place}: the end is not after the start.")
        return start_ms, end_ms

    def _milliseconds(self, text: str, unit: TimeUnit, recording: Path, place: str) -> float:
        if not _TIME.fullmatch(text):
            like = "62.5 or 1:02.5" if unit == "s" else "1250"
            raise SignserveError("bad_table", f"{place}: {text!r} is no time. Write {_UNITS[unit]}, such as {like}.")
        if unit != "s" and _MAY_BE_THOUSANDS.fullmatch(text):
            fault = f"{place}: {text!r} may have a thousands separator."
            raise SignserveError("bad_table", f"{fault} Write a whole number.")
        value = sum(float(part) * 60**power for power, part in enumerate(text.replace(",", ".").split(":")[::-1]))
        if unit == "s" or ":" in text:
            return 1000 * float(value)
        if unit == "ms":
            return float(value)
        if not (fps := self._fps or self._own_rate(recording)):
            fault = f"{place} counts in frames, and {recording.name} is no video with a rate of its own."
            raise SignserveError("bad_table", f"{fault} Give the rate with --fps.")
        return 1000 * float(value) / fps


def _unit(heading: str) -> TimeUnit:
    """ELAN's own tables say "Begin Time - ss.msec" and "Begin Time - msec"."""
    words = " ".join(heading_words(heading))
    if "frame" in words:
        return "frames"
    return "ms" if re.search(r"(?<!ss )(ms|msec|millis|milliseconds)\b", words) else "s"


def _frame_rate(path: Path) -> float | None:
    with path.open("rb") as file:
        return frame_rate(file)
