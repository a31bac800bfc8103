"""The part of a picture in which to look for the signer."""

from dataclasses import replace

import numpy as np

from signserve.keypoints import landmarks
from signserve.keypoints.track import PARTS, Floats, Keypoints
from signserve.schemas import Region


def contains(region: Region, points: Floats) -> bool:
    """Whether the person with those (75, 4) points is there: the middle of the shoulders, or else of the hands."""
    for part in (points[landmarks.SHOULDERS, :2], points[PARTS["pose"].stop :, :2]):
        if len(seen := part[np.isfinite(part[:, 0])]):
            x, y = seen.mean(0).tolist()
            return bool(region.left <= x <= region.right and region.top <= y <= region.bottom)
    return False


def in_whole_picture(region: Region, frame: Keypoints) -> Keypoints:
    """`frame` has fractions of the region, and the result fractions of the picture."""
    width, height = region.right - region.left, region.bottom - region.top
    points = frame.points * (width, height, width, 1) + (region.left, region.top, 0, 0)
    return replace(frame, points=points.astype(np.float32))
