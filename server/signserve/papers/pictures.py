"""The VLT paper's input: each picture squeezed to a square."""

from collections.abc import Sequence

import cv2
import numpy as np

from signserve.media.frame import Pixels

CROP = 7 / 8  # a network sees 224 pixels of a picture resized to 256


def square(pixels: Pixels, side: int, place: tuple[float, float] = (0.5, 0.5)) -> Pixels:
    """The picture squeezed to a square, and cropped to `side` at `place`, from 0 to 1 across and down."""
    whole = round(side / CROP)
    left, top = (round(share * (whole - side)) for share in place)
    resized = cv2.resize(pixels, (whole, whole), interpolation=cv2.INTER_AREA)
    return np.asarray(resized[top : top + side, left : left + side], np.uint8)


def picture_features(side: int, streams: Sequence[Sequence[Pixels]]) -> Pixels:
    """Of each stream's newest picture."""
    return np.stack([square(recent[-1], side) for recent in streams])
