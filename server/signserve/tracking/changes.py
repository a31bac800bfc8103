"""Where a picture has changed, by thumbnails."""

import cv2
import numpy as np

from signserve.keypoints.track import Floats
from signserve.media.frame import Pixels

_SIZE = (64, 48)
_LEVELS = 18  # of 255; well above a webcam's noise

Box = tuple[Floats, Floats]  # the least and the greatest x and y, in the picture's pixels


def thumbnail(pixels: Pixels) -> Pixels:
    # Sampling and then averaging four is much quicker than averaging every pixel, and as deaf to sensor noise.
    sampled = cv2.resize(pixels, (2 * _SIZE[0], 2 * _SIZE[1]), interpolation=cv2.INTER_LINEAR)
    return np.asarray(cv2.cvtColor(cv2.resize(sampled, _SIZE), cv2.COLOR_RGB2GRAY), np.uint8)


def box_around(points: Floats, margin: float) -> Box:
    return points.min(0) - margin, points.max(0) + margin


class Changes:
    def __init__(self, earlier_thumbnail: Pixels, pixels: Pixels) -> None:
        self._changed = cv2.absdiff(thumbnail(pixels), earlier_thumbnail) > _LEVELS
        self._scale = np.array(_SIZE) / pixels.shape[1::-1]

    def __bool__(self) -> bool:
        return bool(np.count_nonzero(self._changed) > 6)

    def ignore(self, box: Box) -> None:
        self._changed[self._cells(box)] = False

    def area(self, box: Box) -> float:
        """That has changed inside the box, in the picture's pixels."""
        return float(np.count_nonzero(self._changed[self._cells(box)]) / self._scale.prod())

    def _cells(self, box: Box) -> tuple[slice, slice]:
        (left, top), (right, bottom) = np.clip([box[0] * self._scale, np.ceil(box[1] * self._scale)], 0, _SIZE)
        return slice(int(top), int(bottom)), slice(int(left), int(right))
