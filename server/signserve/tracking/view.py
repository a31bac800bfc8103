"""What an extractor is shown of each frame: the region alone, and brightened if it is dark."""

import math
from dataclasses import replace

import numpy as np

from signserve.keypoints.track import Keypoints
from signserve.media.frame import Frame
from signserve.runtime.steps import Steps
from signserve.schemas import Region
from signserve.tracking.exposure import Brightener
from signserve.tracking.extractors import Extractor


class View:
    """An extractor itself, whose keypoints are in fractions of the whole picture."""

    def __init__(self, extractor: Extractor, region: Region | None) -> None:
        self._extractor = extractor
        self._region = region
        self._brighten = Brightener()
        self._signer: Keypoints | None = None

    def step(self, frame: Frame, rate_share: float = 1) -> Steps[Keypoints]:
        frame, cut = cut_region(frame, self._region) if self._region else (frame, None)
        self._signer = yield from self._extractor.step(self._brighten(frame, self._signer), rate_share)
        return _in_whole_picture(cut, self._signer) if cut else self._signer

    def close(self) -> None:
        self._extractor.close()


def cut_region(frame: Frame, region: Region) -> tuple[Frame, Region]:
    """With the region as it was rounded outward to whole pixels."""
    height, width = frame.pixels.shape[:2]
    left, top = min(int(region.left * width), width - 1), min(int(region.top * height), height - 1)
    right, bottom = max(math.ceil(region.right * width), left + 1), max(math.ceil(region.bottom * height), top + 1)
    pixels = np.ascontiguousarray(frame.pixels[top:bottom, left:right])
    return replace(frame, pixels=pixels), Region(left / width, top / height, right / width, bottom / height)


def _in_whole_picture(region: Region, frame: Keypoints) -> Keypoints:
    """`frame` has fractions of the region, and the result fractions of the picture."""
    width, height = region.right - region.left, region.bottom - region.top
    points = frame.points * (width, height, width, 1) + (region.left, region.top, 0, 0)
    return replace(frame, points=points.astype(np.float32))
