"""One frame as JSON: in a keypoint file, and as the stream's `keypoints` message."""

import math
from collections.abc import Mapping
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from signserve.jsontext import is_number, is_time
from signserve.keypoints import landmarks
from signserve.keypoints.formats.recorded import MAX_PEOPLE, invalid, tidy
from signserve.keypoints.track import PARTS, POINTS, Floats, Keypoints, no_points

_FIELDS = ("x", "y", "z", "visibility")
_HUGE = 1e30
_HANDS = ("left_hand", "right_hand")
_HAND_POINTS = 21
_MAX_SIDE = 100_000
# Ours, and those of MediaPipe's results in Python and JavaScript.
_NAMES = {
    "pose": ("pose", "pose_landmarks", "poseLandmarks"),
    "left_hand": ("left_hand", "left_hand_landmarks", "leftHandLandmarks", "leftHand"),
    "right_hand": ("right_hand", "right_hand_landmarks", "rightHandLandmarks", "rightHand"),
}
_HAND_NAMES = {*_NAMES["left_hand"], *_NAMES["right_hand"]}
_NOBODY = np.empty((0, POINTS, 4), np.float32)


def parse_message(message: Mapping[str, Any]) -> list[Keypoints]:
    """For each person in it, and for at least one."""
    size = checked_size(message.get("width"), message.get("height"))
    t_ms, people, person = parse_frame(message)
    return [Keypoints(t_ms, points, *size, person) for points in list(people) or [no_points()]]


def checked_size(width: Any, height: Any) -> tuple[int, int]:
    if not (is_number(width) and is_number(height) and 1 <= width <= _MAX_SIDE and 1 <= height <= _MAX_SIDE):
        raise invalid('"width" and "height" must be the size of the picture in pixels, such as 640 and 480.')
    return round(width), round(height)


def parse_frame(item: Any) -> tuple[float, Floats, int]:
    """Its time, (people, 75, 4), and the number of its "person"."""
    if not isinstance(item, dict) or not is_time(item.get("t_ms")):
        raise invalid('a frame is an object with "t_ms", its time in milliseconds as a finite number.')
    if _HAND_NAMES.isdisjoint(item):
        _refuse_unknown_parts(item)
    listed = {part: _each_persons(item, part) for part in PARTS}
    person = number if type(number := item.get("person")) is int and 0 <= number < 1 << 31 else 0
    if not any(listed.values()):
        return float(item["t_ms"]), _NOBODY, person
    people = np.full((max(map(len, listed.values())), POINTS, 4), np.nan)
    for part, span in PARTS.items():
        for points, each in zip(people, listed[part], strict=False):
            _fill(points[span], each, part)
    people = tidy(people)
    if len(people) > 1:
        return float(item["t_ms"]), _with_own_hands(people), 0
    return float(item["t_ms"]), people, person


def _each_persons(item: dict[str, Any], part: str) -> list[list[Any]]:
    """A part's points. MediaPipe's tasks give a list of people, and its protocol buffers an object."""
    for name in _NAMES[part]:
        if (listed := item.get(name)) is not None:
            break
    listed = listed.get("landmark", listed) if isinstance(listed, dict) else listed
    count = PARTS[part].stop - PARTS[part].start
    if listed is None:
        return []
    if isinstance(listed, list):
        if len(listed) == count:
            return [listed]
        if len(listed) <= MAX_PEOPLE and all(isinstance(each, list) and len(each) in (0, count) for each in listed):
            return list(filter(None, listed))
    raise invalid(f'"{name}" must be null or a list of {count} points.')


def _refuse_unknown_parts(item: dict[str, Any]) -> None:
    """Points under another name would pass for nobody, or for no hands."""
    has_pose = not item.keys().isdisjoint(_NAMES["pose"])
    for key, value in item.items():
        if isinstance(value, list) and value and key not in _NAMES["pose"] and "face" not in key.lower():
            sizes = {len(value), len(value[0]) if isinstance(value[0], list) else 0}
            if _HAND_POINTS in sizes or (not has_pose and max(sizes) >= _HAND_POINTS):
                raise invalid(
                    f'the key "{key:.40}" is not known. Name the points "pose", "left_hand" and "right_hand".'
                )


def _with_own_hands(people: Floats) -> Floats:
    """The lists of hands leave out those that were not found, so each goes to the person with the nearest wrist."""
    result = people.copy()
    result[:, PARTS["pose"].stop :] = np.nan
    wrists = people[:, landmarks.WRISTS, :2]
    for part in _HANDS:
        hands = people[:, PARTS[part]]
        distances = np.fmin.reduce(np.linalg.norm(hands[:, None, None, landmarks.WRIST, :2] - wrists, axis=-1), -1)
        distances = np.where(np.isnan(distances), _HUGE, distances)  # with no wrist to go by, in their order
        distances[np.isnan(hands[..., 0]).all(-1)] = np.inf
        while np.isfinite(distances.min()):
            hand, person = np.unravel_index(distances.argmin(), distances.shape)
            result[person, PARTS[part]] = hands[hand]
            distances[hand] = distances[:, person] = np.inf
    return result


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
            raise invalid(f'point {number} of "{part}" must be null, or numbers [x, y] with optional z, visibility.')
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
