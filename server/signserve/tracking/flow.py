"""Carries points from one frame to a later one by optical flow, at a thirtieth of a network's cost."""

import cv2
import numpy as np

from signserve.keypoints.track import Floats
from signserve.media.frame import Pixels
from signserve.tracking.crops import upright

_SIZE = 64


class FlowPatch:
    """A small grey copy of the square of `side` pixels about `centre`, and some (n, 2) `points` in it."""

    def __init__(self, pixels: Pixels, centre: Floats, side: float, points: Floats) -> None:
        self._crop = upright(centre, max(side, 1))
        self._grey = self._cut(pixels)
        self._points = ((points - centre) * (_SIZE / self._crop.side) + (_SIZE - 1) / 2).astype(np.float32)

    def _cut(self, pixels: Pixels) -> Pixels:
        return np.asarray(cv2.cvtColor(self._crop.cut(pixels, _SIZE, repeat_edge=True), cv2.COLOR_RGB2GRAY), np.uint8)

    def movement(self, pixels: Pixels) -> tuple[Floats, Floats]:
        """How far each point has gone, in pixels, and by how many grey levels its surroundings then differ."""
        moved, found, errors = cv2.calcOpticalFlowPyrLK(
            self._grey, self._cut(pixels), self._points, self._points.copy(), winSize=(11, 11), maxLevel=2
        )
        return (moved - self._points) * (self._crop.side / _SIZE), np.where(found == 1, errors, np.inf)[:, 0]
