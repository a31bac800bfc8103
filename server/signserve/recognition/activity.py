"""What the hands are doing, frame by frame: up or down, moving or still."""

from collections import deque
from enum import Enum, auto

import numpy as np

from signserve.keypoints import skeleton
from signserve.keypoints.skeleton import KNUCKLE, REST_LINE, SHOULDERS, WRISTS, length
from signserve.keypoints.track import Floats, Keypoints

WINDOW_MS = 260  # movement is measured over this long, well clear of a tracker's jitter
LEAST_MOVEMENT = 0.05  # shoulder widths in that time


class Activity(Enum):
    DOWN = auto()  # the hands are at rest or out of the picture, or nobody is there
    HIDDEN = auto()  # an arm is up, but its hand is not found
    STILL = auto()
    MOVING = auto()


class ActivityMeter:
    def __init__(self) -> None:
        self._recent: deque[tuple[float, Floats]] = deque(maxlen=64)
        self.top = np.inf  # the higher hand, in shoulder widths below the shoulders

    def __call__(self, frame: Keypoints) -> Activity:
        points = skeleton.in_picture_heights(frame.points, frame.width / frame.height)
        left, right = points[SHOULDERS]
        unit, level = float(length(left - right)), (left[1] + right[1]) / 2
        self.top = np.inf
        if not unit > 1e-3:
            return Activity.DOWN
        # Movement is measured in the picture, so that a jump in the pose does not seem to move the hands.
        hands = skeleton.hands_of(points).copy()
        heights = (hands[:, KNUCKLE, 1] - level) / unit
        raised = (heights < REST_LINE) & np.isfinite(hands).all((1, 2))
        hands[~raised] = np.nan
        while len(self._recent) > 1 and self._recent[0][0] < frame.t_ms - WINDOW_MS:
            self._recent.popleft()
        self._recent.append((frame.t_ms, hands))
        if not raised.any():
            wrists = points[WRISTS, 1]
            arm_is_up = ((wrists - level) / unit < REST_LINE - 0.15) & (wrists < 1) & np.isnan(heights)
            return Activity.HIDDEN if arm_is_up.any() else Activity.DOWN
        self.top = float(heights[raised].min())
        travelled = length(np.stack([earlier for _, earlier in self._recent]) - hands)
        # The few points that went farthest, so that a sign made with the fingers alone counts.
        farthest = np.nan_to_num(np.sort(travelled, -1)[..., -4:].mean(-1)).max()
        return Activity.MOVING if farthest / unit > LEAST_MOVEMENT else Activity.STILL
