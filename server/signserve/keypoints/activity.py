"""What the hands are doing, frame by frame: up or down, moving or still."""

import cmath
import math
from collections import deque
from enum import Enum, auto

import numpy as np

from signserve.keypoints import skeleton
from signserve.keypoints.skeleton import BODY, KNUCKLE, REST_LINE, SHOULDERS, WRISTS, Points, as_points
from signserve.keypoints.track import Keypoints

WINDOW_MS = 260  # movement is measured over this long, well clear of a tracker's jitter
MIN_MOVEMENT = 0.05  # shoulder widths in that time


class Activity(Enum):
    DOWN = auto()  # the hands are at rest or out of the picture, or nobody is there
    HIDDEN = auto()  # an arm is up, but its hand is not found
    STILL = auto()
    MOVING = auto()


class ActivityMeter:
    def __init__(self) -> None:
        self._recent: deque[tuple[float, Points]] = deque(maxlen=64)
        self.top = np.inf  # the higher hand, in shoulder widths below the shoulders

    def __call__(self, frame: Keypoints) -> Activity:
        # Points are complex numbers here, and what can be is plain Python: this runs for every frame of every stream.
        points = as_points(skeleton.in_picture_heights(frame.points, frame.width / frame.height))
        left, right = points[SHOULDERS].tolist()
        unit = abs(left - right)
        level = (left + right).imag / 2
        self.top = np.inf
        if not unit > 1e-3:
            return Activity.DOWN
        # Movement is measured in the picture, so that a jump in the pose does not seem to move the hands.
        hands = points[: BODY.start].reshape(2, -1)
        heights = [(knuckle.imag - level) / unit for knuckle in hands[:, KNUCKLE].tolist()]
        for side, total in enumerate(hands.sum(1).tolist()):
            if heights[side] < REST_LINE and cmath.isfinite(total):
                self.top = min(self.top, heights[side])
            else:
                hands[side] = np.nan
        while len(self._recent) > 1 and self._recent[0][0] < frame.t_ms - WINDOW_MS:
            self._recent.popleft()
        self._recent.append((frame.t_ms, hands))
        if self.top == np.inf:
            line = min(level + (REST_LINE - 0.15) * unit, 1)
            arms = zip(points[WRISTS].tolist(), heights, strict=True)
            return Activity.HIDDEN if any(wrist.imag < line and math.isnan(h) for wrist, h in arms) else Activity.DOWN
        travelled = np.abs(np.array([earlier for _, earlier in self._recent]) - hands)
        travelled.sort()
        # The few points that went farthest, so that a sign made with the fingers alone counts.
        farthest = np.fmax.reduce(travelled[..., -4:].sum(-1), None) / 4
        return Activity.MOVING if farthest / unit > MIN_MOVEMENT else Activity.STILL
