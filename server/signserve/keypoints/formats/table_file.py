"""Tables of MediaPipe's landmarks, as CSV or Parquet.

A wide table has a row for each frame, and columns such as `left_hand_8_x` or `x_left_hand_8`. A long one, as
Kaggle's is, has a row for each point, with `frame`, `type`, `landmark_index`, `x` and `y`. Either may have `t_ms`.
"""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from signserve.errors import SignserveError
from signserve.keypoints import landmarks
from signserve.keypoints.formats.recorded import Stepwise, invalid, too_many_frames
from signserve.keypoints.track import PARTS, POINTS, Floats
from signserve.tables import find_header, heading_key

MAX_TABLE_FRAMES = 36_000  # a table's rows may come in any order, so all its frames are held
_MAX_ROWS = 543 * MAX_TABLE_FRAMES
_MAX_UNPACKED_BYTES = 128 << 20
_MAX_HEADER_BYTES = 1 << 16
_CELLS_A_BATCH = 4096
_MIN_HEADINGS = 4  # a row with fewer is a title
_HANDS = ("left_hand", "right_hand")
_AXES = {"x": 0, "y": 1, "z": 2, "v": 3, "visibility": 3}
_LONG = ("frame", "type", "landmarkindex", "x", "y")
_PARTS = {part.replace("_", ""): span for part, span in PARTS.items()}
_AXIS = "|".join(_AXES)
_WIDE = re.compile(rf"({_AXIS})?({'|'.join(_PARTS)})(?:landmarks?)?({_AXIS})?(\d\d?)({_AXIS})?")

Columns = dict[str, NDArray[Any]]  # some rows, by their headings' keys


def looks_like_parquet(start: bytes) -> bool:
    return start.startswith(b"PAR1")


def looks_like_csv(start: bytes) -> bool:
    """It has headings of either kind, or it is nothing but rows of numbers."""
    if bytes(8) in start:  # a NUL in any encoding; most videos have one, and are slow to decode as text
        return False
    text = re.sub(r'[,;\t|" ]{8,}', ",", start.decode(json.detect_encoding(start), "ignore"))  # a title's padding
    has_numbers = re.match(r"[^\0]*?\n([-+.\deE \"]*\d[ \"]*[,;\t|]){8}", text[:4096])
    return "\0" not in text and bool(
        has_numbers or re.search(r"(?i)(pose|hand)\D{0,12}\d|landmark.?index", text[:2048])
    )


def read_table(file: IO[bytes], *, is_parquet: bool) -> Stepwise[tuple[Floats, bool, list[Floats]]]:
    """The frames' numbers or times, whether they are times, and each frame's (75, 4) points."""
    frames: dict[float, Floats] = {}
    has_times = False
    rows = 0
    for columns in _parquet_batches(file) if is_parquet else _csv_batches(file):
        has_times = "tms" in columns
        count = len(next(iter(columns.values())))
        stamps = columns.get("tms", columns.get("frame", rows + np.arange(count)))
        rows += count
        if not (np.abs(stamps) < 1e15).all():
            raise invalid("A row of the table has no frame number or time.")
        known, places = np.unique(stamps, return_inverse=True)
        points = (_long_points if "type" in columns else _wide_points)(columns, places, len(known))
        for stamp, found in zip(known.tolist(), points, strict=True):
            frames[stamp] = np.where(np.isnan(found), frames[stamp], found) if stamp in frames else found
        if len(frames) > MAX_TABLE_FRAMES or rows > _MAX_ROWS:
            raise too_many_frames(MAX_TABLE_FRAMES)
        yield None
    if not frames:
        raise invalid("The table has no frames.")
    _check_whole(np.logical_or.reduce([np.isfinite(points[:, :2]) for points in frames.values()]))
    return np.array(list(frames), np.float64), has_times, list(frames.values())


def _check_whole(seen: NDArray[np.bool_]) -> None:
    """`seen` says of each x and y whether any frame has it. One that is always missing would lose its whole part."""
    needed = np.repeat(seen.any(1, keepdims=True), 2, 1)
    needed[landmarks.SHOULDERS] = seen[PARTS["pose"]].any()
    for hand in _HANDS:
        needed[PARTS[hand]] = seen[PARTS[hand]].any()
    for part, span in PARTS.items():
        for number, axis in np.argwhere(needed[span] & ~seen[span]).tolist():
            column = f"{part}_{number}_{'xy'[axis]}"
            raise invalid(f"The table has no value for {column}, counting from 0. Add that column or row.")


def _long_points(columns: Columns, frames: NDArray[np.intp], count: int) -> Floats:
    points = np.full((count, POINTS, 4), np.nan, np.float32)
    if others := set(columns["type"]) - {*PARTS, "face"}:
        raise invalid(f"A row's type is {min(map(repr, others)):.40}, and must be {', '.join(PARTS)} or face.")
    for part, span in PARTS.items():
        rows = columns["type"] == part
        numbers = columns["landmarkindex"][rows]
        if not ((numbers >= 0) & (numbers < span.stop - span.start)).all():
            raise invalid(f"A landmark_index of {part} is not from 0 to {span.stop - span.start - 1}. Count from 0.")
        places = frames[rows], span.start + numbers.astype(int)
        if len(np.unique(places[0] * POINTS + places[1])) < len(numbers):
            raise _several_clips()
        for name in _AXES.keys() & columns.keys():
            points[*places, _AXES[name]] = np.clip(columns[name][rows], -1e35, 1e35)
    return points


def _wide_points(columns: Columns, frames: NDArray[np.intp], count: int) -> Floats:
    if count < len(frames):
        raise _several_clips()
    points = np.full((count, POINTS, 4), np.nan, np.float32)
    for key, place in _places(frozenset(columns)).items():
        points[frames, *place] = np.clip(columns[key], -1e35, 1e35)
    return points


def _several_clips() -> SignserveError:
    return invalid("The table has one frame twice, so it seems to hold several clips. Send one at a time.")


@lru_cache(1)
def _places(keys: frozenset[str]) -> dict[str, tuple[int, int]]:
    """The point and the axis of each of a wide table's columns. Points count from 1 if no part has a point 0."""
    named = {
        key: (_PARTS[match[2]], int(match[4]), _AXES[axis])
        for key in keys
        if (match := _WIDE.fullmatch(key)) and (axis := match[1] or match[3] or match[5])
    }
    numbers = {number for span, number, _ in named.values() if span != PARTS["pose"]}
    first = int(21 in numbers and all(number for _, number, _ in named.values()))
    points = ((key, span, span.start + number - first, axis) for key, (span, number, axis) in named.items())
    return {key: (point, axis) for key, span, point, axis in points if point < span.stop}


def _is_header(keys: set[str]) -> bool:
    return keys >= {*_LONG} or sum(bool(_WIDE.fullmatch(key)) for key in keys) >= _MIN_HEADINGS


def _used(headings: Sequence[str]) -> dict[str, int]:
    """The place of each column that is read, by its key."""
    places = {heading_key(heading): place for place, heading in enumerate(headings)}
    if places.keys() >= {*_LONG}:
        return {key: place for key, place in places.items() if key in (*_LONG, *_AXES, "tms")}
    used = {key: places[key] for key in _places(frozenset(places))}
    if not any("hand" in key for key in used):
        needed = "columns such as pose_11_x and left_hand_0_y, or frame, type, landmark_index, x and y"
        message = f"The table needs {needed}. Its own begin {', '.join(headings[:4]):.100}."
        raise SignserveError("unsupported_layout", message)
    return used | {key: places[key] for key in ("frame", "tms") if key in places}


def _csv_batches(file: IO[bytes]) -> Iterator[Columns]:
    content = file.read()
    text = io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content[:4]), "replace", newline="")

    def lines() -> Iterator[str]:
        text.seek(0)
        return iter(lambda: text.readline(_MAX_HEADER_BYTES), "")

    try:
        headings, rows = find_header(lines(), _is_header)
        if not headings:  # so that the refusal can quote its own
            headings, rows = find_header(lines(), lambda keys: len(keys) >= _MIN_HEADINGS)
        used = _used(headings)
        while batch := list(islice(rows, _CELLS_A_BATCH // len(used) + 1)):
            batch = [row for row in batch if "".join(row).strip(" \x1a") and row != headings]
            if any(len(row) <= max(used.values()) for row in batch):
                raise invalid(f"A row near line {rows.line_num} has fewer cells than the header. Save it again.")
            yield {key: _cells(key, [row[place].strip() for row in batch]) for key, place in used.items()}
    except (csv.Error, ValueError) as error:
        raise invalid(f"The table cannot be read: {error!s:.100}.") from error


def _cells(key: str, cells: list[str]) -> NDArray[Any]:
    if key == "type":
        return np.array([cell.lower() for cell in cells], object)
    missing = ("", "na", "n/a", "null", "none")
    return np.array([np.nan if cell.lower() in missing else float(cell.replace(",", ".")) for cell in cells])


def _parquet_batches(file: IO[bytes]) -> Iterator[Columns]:
    try:
        import pyarrow as pa
        from pyarrow import parquet
    except ImportError as error:
        message = "Reading Parquet files needs the `formats` extra: in a clone, `pip install '.[formats]'`."
        raise SignserveError("missing_extra", message, 415) from error
    try:
        metadata = parquet.read_metadata(content := pa.BufferReader(file.read()))
        if sum(metadata.row_group(n).total_byte_size for n in range(metadata.num_row_groups)) > _MAX_UNPACKED_BYTES:
            message = f"A Parquet file may unpack to {_MAX_UNPACKED_BYTES:,} bytes. Send a shorter part."
            raise SignserveError("too_large", message, 413)
        headings = metadata.schema.names
        used = {key: headings[place] for key, place in _used(headings).items()}
        # Text is left as a dictionary, or one long value in every row would be copied for each.
        table = parquet.ParquetFile(content, metadata=metadata, read_dictionary=headings, pre_buffer=False)
        for batch in table.iter_batches(
            4 * _CELLS_A_BATCH // len(used), columns=list(used.values()), use_threads=False
        ):
            columns = {key: batch[name].to_numpy(zero_copy_only=False) for key, name in used.items()}
            yield {key: values if key == "type" else values.astype(np.float64) for key, values in columns.items()}
    except (pa.ArrowException, OSError, KeyError, ValueError, TypeError) as error:
        raise invalid("It is not a whole Parquet file of landmarks.") from error
