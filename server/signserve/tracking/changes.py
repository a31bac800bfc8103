"""Where a picture has changed, by thumbnails."""

import math

import cv2
import numpy as np

from signserve.keypoints.track import Floats
from signserve.media.frame import Pixels

THUMBNAIL_SIZE = (64, 48)
_LEVELS = 18  # of 255; well above a webcam's noise

Box = tuple[float, float, float, float]  # left, top, right and bottom, in the picture's pixels


def thumbnail(pixels: Pixels) -> Pixels:
    # Sampling and then averaging four is much quicker than averaging every pixel, and as deaf to sensor noise.
    sampled = cv2.resize(pixels, (2 * THUMBNAIL_SIZE[0], 2 * THUMBNAIL_SIZE[1]), interpolation=cv2.INTER_LINEAR)
    return np.asarray(cv2.cvtColor(cv2.resize(sampled, THUMBNAIL_SIZE), cv2.COLOR_RGB2GRAY), np.uint8)


def box_around(points: Floats, margin: float) -> Box:
    xs, ys = points.T.tolist()
    return min(xs) - margin, min(ys) - margin, max(xs) + margin, max(ys) + margin


class Changes:
    """Between two thumbnails, of which the later is of `pixels`. `cells` is true where they differ."""

    def __init__(self, earlier: Pixels, later: Pixels, pixels: Pixels) -> None:
        self.cells = cv2.absdiff(later, earlier) > _LEVELS
        self._across = THUMBNAIL_SIZE[0] / pixels.shape[1]
        self._down = THUMBNAIL_SIZE[1] / pixels.shape[0]

    def __bool__(self) -> bool:
        return bool(np.count_nonzero(self.cells) > 6)

    def ignore(self, box: Box) -> None:
        self.cells[self._slices(box)] = False

    def area(self, box: Box) -> float:
        """That has changed inside the box, in the picture's pixels."""
        return float(np.count_nonzero(self.cells[self._slices(box)]) / (self._across * self._down))

    def _slices(self, box: Box) -> tuple[slice, slice]:
        left, top, right, bottom = (max(edge, 0) for edge in box)
        return (
            slice(int(top * self._down), math.ceil(bottom * self._down)),
            slice(int(left * self._across), math.ceil(right * self._across)),
        )
