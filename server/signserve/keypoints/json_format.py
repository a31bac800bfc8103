"""Keypoints as JSON: the keypoint file, and the stream's `keypoints` message."""

import math
from collections.abc import Mapping
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from signserve.errors import SignserveError
from signserve.jsontext import is_number, is_time
from signserve.keypoints.track import PARTS, POINTS, Floats, Keypoints, Track

FORMAT_VERSION = 1
MAX_FRAMES = 250_000  # an empty frame takes 11 bytes to send, and a hundred times that to hold
_FIELDS = ("x", "y", "z", "visibility")
_HUGE = 1e30
_FARTHEST = 8  # pictures away; a pose's guess at the feet can lie several heights below a close view


def _invalid(message: str) -> SignserveError:
    return SignserveError("bad_keypoints", message)


def looks_like_json(start: bytes) -> bool:
    return start.lstrip(b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n")[:1] in (b"{", b"[")


def parse_track(document: Any, max_frames: int = MAX_FRAMES) -> Track:
    """Frames are put in order of time; of two with one time, the first is kept."""
    if not isinstance(document, dict) or not isinstance(document.get("frames"), list):
        raise _invalid('A keypoint file is an object with "width", "height" and a list of "frames".')
    version = document.get("format_version", FORMAT_VERSION)
    if not is_number(version):
        raise _invalid('"format_version" must be a number, with no quotes round it.')
    if version != FORMAT_VERSION:
        message = f"The keypoint file has format_version {version!r:.20}; this release reads {FORMAT_VERSION}."
        raise SignserveError("unknown_version", f"{message} Upgrade signserve.")
    if not document["frames"]:
        raise _invalid("The keypoint file has no frames.")
    if len(document["frames"]) > max_frames:
        raise SignserveError("too_long", f"The file has over {max_frames:,} frames. Send a shorter part.", 413)
    size = _size(document)
    frames: dict[float, Keypoints] = {}
    for number, item in enumerate(document["frames"]):
        try:
            frame = _frame(item, *size)
        except SignserveError as error:
            raise _invalid(f"Frame {number}: {error}") from None
        frames.setdefault(frame.t_ms, frame)
    return Track.of(frames[t_ms] for t_ms in sorted(frames))


def parse_message(message: Mapping[str, Any]) -> Keypoints:
    return _frame(message, *_size(message))


def _size(document: Mapping[str, Any]) -> tuple[int, int]:
    width, height = size = document.get("width", 0), document.get("height", 0)
    if not all(is_number(side) and 1 <= side <= 100_000 for side in size):
        raise _invalid('"width" and "height" must be the size of the picture in pixels, such as 640 and 480.')
    return round(width), round(height)


def _frame(item: Any, width: int, height: int) -> Keypoints:
    if not isinstance(item, dict) or not is_time(item.get("t_ms")):
        raise _invalid('a frame is an object with "t_ms", its time in milliseconds as a finite number.')
    points = np.full((POINTS, 4), np.nan)
    for part, span in PARTS.items():
        listed = item.get(part)
        if listed is None or listed == []:
            continue
        if not isinstance(listed, list) or len(listed) != span.stop - span.start:
            raise _invalid(f'"{part}" must be null or a list of {span.stop - span.start} points.')
        _fill(points[span], listed, part)
    sizes = np.abs(points)
    reach = np.maximum(sizes[:, 0], sizes[:, 1])
    if np.fmax.reduce(sizes, None) > _FARTHEST:
        seen = reach[(reach > 0) & (reach <= _HUGE)]
        if len(seen) and np.median(seen) > _FARTHEST:
            raise _invalid("the points look like pixels. Divide x by the picture's width, and y by its height.")
        points[sizes > _HUGE] = np.nan
        points[reach > 100 * _FARTHEST] = np.nan
    points[~(reach > 0)] = np.nan  # many tools write a missing point as zeros
    return Keypoints(float(item["t_ms"]), points.astype(np.float32), width, height)


def _fill(points: Floats, listed: list[Any], part: str) -> None:
    """Lists of numbers, all of one length, are the usual case, and are read in one go."""
    rows = [point for point in listed if point is not None]
    if set(map(type, rows)) == {list} and set(map(len, rows)) in ({2}, {3}, {4}):
        gap = [math.nan] * len(rows[0])
        values = list(chain.from_iterable([point or gap for point in listed]))
        if set(map(type, values)) <= {float, int}:
            with suppress(OverflowError):
                points[:, : len(gap)] = np.array(values, np.float64).reshape(len(listed), -1)
                return
    points[:] = _points(listed, part)


def _points(listed: list[Any], part: str) -> Floats:
    rows = []
    for number, point in enumerate(listed):
        if point is None:
            point = [None, None]
        elif isinstance(point, dict) and "x" in point and "y" in point:
            point = [point.get(field) for field in _FIELDS]
        if not isinstance(point, list) or not 2 <= len(point) <= 4 or not all(v is None or is_number(v) for v in point):
            raise _invalid(f'point {number} of "{part}" must be null, or numbers [x, y] with optional z, visibility.')
        rows.append([math.nan if v is None or abs(v) > _HUGE else v for v in point] + [math.nan] * (4 - len(point)))
    return np.array(rows, np.float32)


def frame_parts(points: Floats) -> dict[str, Any]:
    """`pose`, `left_hand` and `right_hand` of one frame, each point with as many values as it has."""
    rounded = points.astype(np.float64).round(5).tolist()
    listed = [None if math.isnan(point[0]) else _without_trailing_gaps(point) for point in rounded]
    return {part: listed[span] if any(listed[span]) else None for part, span in PARTS.items()}


def _without_trailing_gaps(point: list[float]) -> list[float | None]:
    while math.isnan(point[-1]):
        point.pop()
    return [None if math.isnan(value) else value for value in point]


def track_document(track: Track) -> dict[str, Any]:
    frames = [{"t_ms": frame.t_ms, **frame_parts(frame.points)} for frame in track.frames()]
    return {"format_version": FORMAT_VERSION, "width": track.width, "height": track.height, "frames": frames}
