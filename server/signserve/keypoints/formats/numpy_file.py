"""A NumPy array with a row of MediaPipe's landmarks for each frame. Nothing is unpickled."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from signserve.errors import SignserveError
from signserve.keypoints.formats.recorded import MAX_FRAMES, invalid, too_many_frames
from signserve.keypoints.plausibility import Body
from signserve.keypoints.track import PARTS, POINTS, Floats, Keypoints

_SIZES = {"pose": 33, "left_hand": 21, "right_hand": 21, "face": 468, "face_and_irises": 478}
# Arrays do not say in which order their parts come. These are in use, and the body's own shape tells them apart.
_ORDERS = [
    ("pose", "face", "left_hand", "right_hand"),
    ("face", "left_hand", "pose", "right_hand"),
    ("face", "pose", "left_hand", "right_hand"),
    ("pose", "left_hand", "right_hand", "face"),
    ("left_hand", "right_hand", "pose", "face"),
]
_VALUES = [(2, 2), (3, 3), (4, 4), (4, 3)]  # for each point of the pose, and of the other parts
_JUDGED_FRAMES = 30
_MAX_WRIST_DISTANCE = 0.5  # shoulder widths
_DAMAGED = "The NumPy file is cut off, or holds objects or text. Save it again as floats, with NaN for gaps."

Layout = NDArray[np.intp]  # (75, 4): where in a row each value is, or −1


def looks_like_numpy(start: bytes) -> bool:
    return start.startswith(np.lib.format.MAGIC_PREFIX)


def numpy_frames(content: bytes) -> Iterator[Floats]:
    """Each frame's (75, 4) points."""
    array = _frames(read_array(content))
    rows = array.reshape(len(array), -1)
    layouts = list(_layouts(rows.shape[1], array.shape[-1] if array.ndim == 3 else None))
    sample = rows[:: len(rows) // _JUDGED_FRAMES + 1]
    distances = [_wrist_distance(sample, layout) for layout in layouts]
    if not layouts or (np.isfinite(distances).any() and min(distances) > _MAX_WRIST_DISTANCE):
        found = "its parts are in no known order" if layouts else f"its shape is {array.shape}"
        expected = "MediaPipe's pose, face if any, left hand and right hand, in fractions of the picture"
        shapes = "such as (frames, 75, 3), (frames, 543, 3) or (frames, 1662)"
        raise SignserveError("unsupported_layout", f"The array cannot be used: {found}. Send {expected}, {shapes}.")
    layout = layouts[int(np.argmin(distances))]
    return (_points(row, layout) for row in rows)


def read_array(content: bytes) -> Floats:
    with suppress(Exception), warnings.catch_warnings(action="ignore"):  # a header is parsed as Python, faults and all
        array: Floats = np.load(io.BytesIO(content), allow_pickle=False)
        if array.dtype.kind in "fiu":
            return array
    raise invalid(_DAMAGED)


def read_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """An array's shape, whether it is in Fortran's order, and its type. The file is left at its first value."""
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        if np.lib.format.read_magic(file) == (1, 0):  # later versions are for arrays with named fields
            shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(file)
            if dtype.kind in "fiu":
                return shape, is_fortran, dtype
    raise invalid(_DAMAGED)


def _frames(array: Floats) -> Floats:
    array = array[0] if array.ndim > 2 and len(array) == 1 else array  # a batch of one
    if array.ndim < 2 or not array.size:
        raise invalid(f"The array's shape is {array.shape}. Send all of a clip's frames in one, a row for each.")
    if len(array) > MAX_FRAMES:
        raise too_many_frames()
    return array


def _layouts(row_size: int, point_size: int | None) -> Iterator[Layout]:
    for order in _ORDERS:
        for face in ("face", "face_and_irises", None):
            parts = [part for each in order if (part := face if each == "face" else each)]
            for of_pose, of_others in _VALUES:
                layout = np.full((POINTS, 4), -1)
                start = 0
                for part in parts:
                    values = of_pose if part == "pose" else of_others
                    if part in PARTS:
                        layout[PARTS[part], :values] = start + np.arange(_SIZES[part] * values).reshape(-1, values)
                    start += _SIZES[part] * values
                if start == row_size and point_size in (None, of_pose):
                    yield layout


def _points(row: Floats, layout: Layout) -> Floats:
    with np.errstate(invalid="ignore"):  # a signalling NaN
        return np.where(layout < 0, np.nan, row[layout].astype(np.float64))


def _wrist_distance(rows: Floats, layout: Layout) -> float:
    """The median, from the hands to the pose's wrists."""
    distances = []
    for row in rows:
        points = _points(row, layout)
        points[~points[:, :2].any(1)] = np.nan
        body = Body(Keypoints(0, points, 1, 1))
        distances.append(min(body.own_wrist_distance, body.other_wrist_distance))
    known = [distance for distance in distances if math.isfinite(distance)]
    return float(np.median(known)) if known else math.inf
