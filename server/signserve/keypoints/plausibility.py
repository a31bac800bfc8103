"""Whether keypoints can be a person's, in the units that they claim.

These run for every frame of a keypoint stream, so points are plain complex numbers, x + iy in picture heights.
A missing one is NaN, with which every comparison is false.
"""

import math
from dataclasses import replace
from itertools import filterfalse

import numpy as np

from signserve.keypoints import landmarks
from signserve.keypoints.skeleton import distance
from signserve.keypoints.track import PARTS, Keypoints

_MIN_INTERVAL_MS = 1.9  # between a camera's frames
_MAX_FRAME_STEP = 4  # between the numbers of frames that were kept, as from 60 a second to 15
_MAX_INTERVAL_MS = 8000
WRONG_TIME_UNIT = (
    "t_ms must be in milliseconds: multiply seconds by 1,000, frame numbers by 1,000 ÷ the frame rate,"
    " and microseconds by 0.001."
)
_FRACTIONS = "Give x and y in fractions of the picture, from its top left corner."
UPSIDE_DOWN = "The head is below the shoulders, so y seems to grow upward. Send 1 − y, or turn the picture upright."
OFF_THE_PICTURE = f"The body is outside the picture, as it is in MediaPipe's world landmarks. {_FRACTIONS}"
DETACHED_HANDS = (
    f"The hands are far from their wrists, as they are in world landmarks or a hand's own crop. {_FRACTIONS}"
)

# In shoulder widths.
_MAX_WRIST_DISTANCE = 1.0
_MIN_DROP = 0.15  # of the head below the shoulders
_MAX_ABOVE_PICTURE = 0.5
_SWAP_MARGIN = 0.1

_HANDS = ("left_hand", "right_hand")
_POINTS = [
    *landmarks.SHOULDERS,
    *landmarks.WRISTS,
    *(PARTS[hand].start + point for point in (landmarks.WRIST, landmarks.MIDDLE_MCP) for hand in _HANDS),
    landmarks.NOSE,
    *landmarks.EYES,
    *landmarks.MOUTH,
]
_FACE = _POINTS.index(landmarks.NOSE)
_XY = 4 * np.array(_POINTS) + [[0], [1]]  # their places among a frame's values
_OTHER_HAND = np.r_[PARTS["pose"], PARTS["right_hand"], PARTS["left_hand"]]


def seeming_unit(interval: float) -> str | None:
    """What two frames that are this far apart seem to be timed in, if not in milliseconds."""
    if interval > _MAX_INTERVAL_MS:
        return "microseconds or less"
    if 0 < interval <= _MAX_FRAME_STEP and interval % 1 == 0:
        return "frame numbers"
    return "seconds" if 0 < interval < _MIN_INTERVAL_MS else None


class Body:
    """The few points of one frame by which it is judged."""

    def __init__(self, frame: Keypoints) -> None:
        self._aspect = frame.width / frame.height
        xs, ys = frame.points.take(_XY).tolist()
        points = list(map(complex, map(self._aspect.__mul__, xs), ys[:_FACE]))
        left, right = points[:2]
        self.middle = (left + right) / 2
        self.width = distance(left, right) or math.nan
        # A wrist at the origin passes for a missing one, and is where a hand that is measured from it has it.
        self._hands = [points[n + 2] if math.isnan(points[n].real) else points[n] for n in (4, 5)]
        self._face_heights = list(filterfalse(math.isnan, ys[_FACE:]))
        self.own_wrist_distance = self._distance(points[2], points[3])
        self.other_wrist_distance = self._distance(points[3], points[2])

    def _distance(self, left_wrist: complex, right_wrist: complex) -> float:
        """The hands' mean, in shoulder widths."""
        left, right = distance(self._hands[0], left_wrist), distance(self._hands[1], right_wrist)
        return (right if math.isnan(left) else left if math.isnan(right) else (left + right) / 2) / self.width

    @property
    def has_hands(self) -> bool:
        return not (math.isnan(self._hands[0].real) and math.isnan(self._hands[1].real))

    @property
    def head_is_out(self) -> bool:
        """The shoulders are in the picture and the face is above it. A sign at the head then looks like another."""
        in_picture = self.middle.imag > 0.02 and 0.05 < self.middle.real / self._aspect < 0.95
        return in_picture and max(self._face_heights, default=1) < 0

    def fault(self, *, spelling: bool) -> str | None:
        """Why these cannot be a person's. In `spelling`, a hand at the lens may leave the pose far from it."""
        is_detached = self.own_wrist_distance > _MAX_WRIST_DISTANCE and self.other_wrist_distance > _MAX_WRIST_DISTANCE
        if spelling and is_detached:
            return None
        if min(self._face_heights, default=math.nan) > self.middle.imag + _MIN_DROP * self.width:
            return UPSIDE_DOWN
        if not spelling and self.middle.imag < -_MAX_ABOVE_PICTURE * self.width:
            return OFF_THE_PICTURE
        return DETACHED_HANDS if is_detached else None


class HandSides:
    """Gives each hand the side of the nearer arm, since MediaPipe Hands names them as a mirror would.

    While the wrists are too close together to tell, it does as it last did.
    """

    def __init__(self) -> None:
        self._swapped = False

    def __call__(self, frame: Keypoints, body: Body) -> Keypoints:
        own, other = body.own_wrist_distance, body.other_wrist_distance
        if min(own, other) < _MAX_WRIST_DISTANCE and (abs(own - other) > _SWAP_MARGIN or min(own, other) < 1e-3):
            self._swapped = other < own
        return replace(frame, points=frame.points[_OTHER_HAND]) if self._swapped else frame


def head_is_out(frame: Keypoints) -> bool:
    """As `Body` has it. The nose alone nearly always tells."""
    return not frame.points.item(landmarks.NOSE, 1) >= 0 and Body(frame).head_is_out


def without_body(frame: Keypoints) -> Keypoints:
    points = frame.points.copy()
    points[PARTS["pose"]] = np.nan
    return replace(frame, points=points)
