"""The 52 points that recognition looks at, measured from the signer's own shoulders.

The origin is between the shoulders and the unit is their distance, with y downward. That takes away the
picture's shape, and where and how far off the signer sits.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from signserve.keypoints import landmarks
from signserve.keypoints.track import Floats

Points = NDArray[np.complexfloating[Any, Any]]

LEFT_HAND = slice(0, 21)
RIGHT_HAND = slice(21, 42)
BODY = slice(42, 52)
HANDS = (LEFT_HAND, RIGHT_HAND)
# The body is pairs of left and right.
EYES, MOUTH, SHOULDERS, ELBOWS, WRISTS = (slice(start, start + 2) for start in range(42, 52, 2))
_BODY_POINTS = landmarks.EYES + landmarks.MOUTH + landmarks.SHOULDERS + landmarks.ELBOWS + landmarks.WRISTS
FROM_TRACK = np.array([*range(33, 75), *_BODY_POINTS])
KNUCKLE = landmarks.MIDDLE_MCP  # which stands for the place of a hand
KNUCKLES = [LEFT_HAND.start + KNUCKLE, RIGHT_HAND.start + KNUCKLE]

REST_LINE = 1.12  # a hand below this is at rest, about the navel

_OTHER_SIDE = np.array([*range(21, 42), *range(21), *(i ^ 1 for i in range(42, 52))])
_FLIP = np.array([-1, 1], np.float32)


def length(vectors: Floats) -> Floats:
    """The length of (..., 2) vectors; several times quicker than `np.linalg.norm` on that shape."""
    result: Floats = np.sqrt(vectors[..., 0] ** 2 + vectors[..., 1] ** 2)
    return result


def as_points(skeletons: Floats) -> Points:
    """(..., 2) as complex numbers, x + iy."""
    return np.ascontiguousarray(skeletons, np.float32).view(np.complex64)[..., 0]


def as_skeletons(points: Points) -> Floats:
    """The reverse of `as_points`."""
    return np.stack([points.real, points.imag], -1, dtype=np.float32)


def distance(one: complex, other: complex) -> float:
    """NaN if either is missing. `abs` then raises OverflowError whenever an earlier call has left C's errno set."""
    return math.hypot(one.real - other.real, one.imag - other.imag)


def hands_of(skeleton: Floats) -> Floats:
    """(..., 52, 2) as (..., 2, 21, 2): the left hand, then the right."""
    return skeleton[..., : BODY.start, :].reshape(*skeleton.shape[:-2], 2, 21, 2)


def mirror(skeleton: Floats) -> Floats:
    """The same signing by a signer of the other handedness."""
    return skeleton[..., _OTHER_SIDE, :] * _FLIP


def in_picture_heights(points: Floats, aspect: float) -> Floats:
    """A track's (..., 75, 4) points as (..., 52, 2), with the same unit across and down."""
    return points.take(FROM_TRACK, -2)[..., :2] * np.array([aspect, 1], np.float32)


def shoulder_frame(skeletons: Floats) -> tuple[Floats, float] | None:
    """The median origin and unit of (frames, 52, 2), or None if no frame has both shoulders."""
    shoulders = skeletons[:, SHOULDERS]
    widths = length(shoulders[:, 0] - shoulders[:, 1])
    seen = widths > 1e-3
    if not seen.any():
        return None
    ordered = np.sort(np.column_stack([(shoulders[:, 0] + shoulders[:, 1]) / 2, widths])[seen], 0)
    medians = (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2  # np.median costs ten times this
    return medians[:2], float(medians[2])
