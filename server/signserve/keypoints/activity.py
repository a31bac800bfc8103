"""What the hands are doing, frame by frame: up or down, moving or still."""

import cmath
import math
from collections import deque
from enum import Enum, auto
from operator import sub

from signserve.keypoints import landmarks
from signserve.keypoints.skeleton import KNUCKLE, REST_LINE
from signserve.keypoints.track import PARTS, Keypoints

WINDOW_MS = 260  # movement is measured over this long, well clear of a tracker's jitter
MIN_MOVEMENT = 0.05  # shoulder widths in that time
_FARTHEST = 4  # of a hand's points, so that a sign made with the fingers alone counts
_HANDS = (PARTS["left_hand"], PARTS["right_hand"])


class Activity(Enum):
    DOWN = auto()  # the hands are at rest or out of the picture, or nobody is there
    HIDDEN = auto()  # an arm is up, but its hand is not found
    STILL = auto()
    MOVING = auto()


class ActivityMeter:
    def __init__(self) -> None:
        self._recent: deque[tuple[float, int, list[complex]]] = deque(maxlen=128)  # each raised hand's time and side
        self._last_ms = -math.inf

    def __call__(self, frame: Keypoints) -> Activity:
        # Plain Python, with points as complex numbers, is quicker than NumPy here, and this runs for every frame.
        aspect = frame.width / frame.height
        xs, ys = frame.points.T[:2].tolist()
        left, right = landmarks.SHOULDERS
        unit = math.hypot((xs[left] - xs[right]) * aspect, ys[left] - ys[right])
        level = (ys[left] + ys[right]) / 2
        if not unit > 1e-3:
            return Activity.DOWN
        self._forget_before(frame.t_ms)
        is_up = is_moving = is_hidden = False
        for side, part in enumerate(_HANDS):
            height = (ys[part.start + KNUCKLE] - level) / unit
            if math.isnan(height):
                is_hidden |= ys[landmarks.WRISTS[side]] < min(level + (REST_LINE - 0.15) * unit, 1)
            elif height < REST_LINE:
                # Movement is measured in the picture, so that a jump in the pose does not seem to move the hands.
                hand = list(map(complex, map(aspect.__mul__, xs[part]), ys[part]))
                if cmath.isfinite(sum(hand)):
                    is_up = True
                    is_moving = is_moving or self._has_moved(side, hand, MIN_MOVEMENT * unit)
                    self._recent.append((frame.t_ms, side, hand))
        if not is_up:
            return Activity.HIDDEN if is_hidden else Activity.DOWN
        return Activity.MOVING if is_moving else Activity.STILL

    def _forget_before(self, now_ms: float) -> None:
        """The last frame is kept however long ago it came."""
        while self._recent and self._recent[0][0] < min(now_ms - WINDOW_MS, self._last_ms):
            self._recent.popleft()
        self._last_ms = now_ms

    def _has_moved(self, side: int, hand: list[complex], distance: float) -> bool:
        shifts = (sorted(map(abs, map(sub, hand, earlier))) for _, own, earlier in self._recent if own == side)
        return any(sum(each[-_FARTHEST:]) > _FARTHEST * distance for each in shifts)
