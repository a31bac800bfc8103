"""How well the signer is lit, and the gain that makes a dark picture fit for the networks."""

import math
from dataclasses import replace

import cv2
import numpy as np

from signserve.keypoints import landmarks
from signserve.keypoints.track import Keypoints
from signserve.media.frame import Frame, Pixels

# Levels are of 255, in a pixel's brightest channel.
_DIM = 70  # well under a dark face in good light
_TARGET = 200
_MAX_GAIN = 8
_MIN_CHANGE = 1.3  # of the gain, since each change looks like movement
_NOISY_FROM = 3  # a gain that makes a sensor's noise as strong as a finger's edge
_SATURATION = 0.5  # of a noisy picture, whose colours are noisier than its greys
_DESATURATE = _SATURATION * np.eye(3) + (1 - _SATURATION) * np.array([0.299, 0.587, 0.114])
_MEASURE_EVERY_MS = 500
_FACE_RADIUS = 0.17  # shoulder widths
_SAMPLES = 32  # across


def light_level(pixels: Pixels, signer: Keypoints | None) -> float:
    """Of the bright parts of the signer's face, so that a black wall or a window behind counts for nothing.

    With no face in view, of the brightest hundredth of the picture.
    """
    face = _face(pixels, signer) if signer else None
    part, share = (pixels, 0.99) if face is None else (face, 0.9)
    step = max(part.shape[1] // _SAMPLES, 1)
    levels = np.sort(part[::step, ::step].max(-1), None)
    return float(levels[int(share * len(levels))])


def _face(pixels: Pixels, signer: Keypoints) -> Pixels | None:
    left, right, nose = (signer.points[[*landmarks.SHOULDERS, landmarks.NOSE], :2] * pixels.shape[1::-1]).tolist()
    radius = _FACE_RADIUS * math.dist(left, right)
    if not (radius >= 1 and radius < nose[0] < pixels.shape[1] and radius < nose[1] < len(pixels)):
        return None
    x, y = (slice(int(middle - radius), int(middle + radius)) for middle in nose)
    return pixels[y, x]


class Brightener:
    """A picture that is lit well enough passes untouched."""

    def __init__(self) -> None:
        self._gain = 1.0
        self._measured_ms = -math.inf

    def __call__(self, frame: Frame, signer: Keypoints | None) -> Frame:
        """`signer` is from the frame before."""
        if self._gain > 1 or frame.t_ms - self._measured_ms >= _MEASURE_EVERY_MS:
            self._measured_ms = frame.t_ms
            # One person's dark tile in a call must not wash out the others'.
            level = max(light_level(frame.pixels, signer if signer and signer.people == 1 else None), 1)
            gain = min(_TARGET / level, _MAX_GAIN) if level < _DIM * (_MIN_CHANGE if self._gain > 1 else 1) else 1
            if not 1 / _MIN_CHANGE < gain / self._gain < _MIN_CHANGE:
                self._gain = gain
        if self._gain == 1:
            return frame
        if self._gain < _NOISY_FROM:
            return replace(frame, pixels=np.asarray(cv2.convertScaleAbs(frame.pixels, alpha=self._gain), np.uint8))
        pixels = cv2.GaussianBlur(cv2.transform(frame.pixels, self._gain * _DESATURATE), (3, 3), 0)
        return replace(frame, pixels=np.asarray(pixels, np.uint8), is_noisy=True)
