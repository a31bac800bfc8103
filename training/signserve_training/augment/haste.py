"""Signs as they come outside a studio: cut short, made with one hand, or seen in only a few frames."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from signserve.keypoints.skeleton import HANDS, WRISTS, Points
from signserve.keypoints.track import Floats
from signserve.recognition.features.signs import right_handedness

_STROKE = 0.15, 0.85  # of a dictionary's sign; the rest is the hands' rise and fall
_SHORT = 0.25, 0.55  # of the sign
_FEW_FRAMES = 4, 9


def short_moments(count: int, frames: int, rng: Generator) -> Floats:
    """Progress through a part of a sign's stroke, which is all that a sentence leaves of it."""
    length = rng.uniform(*_SHORT, (count, 1))
    start = rng.uniform(_STROKE[0], _STROKE[1] - length)
    moments: Floats = start + length * (np.arange(frames) + 0.5) / frames
    return moments


def keep_leading_hand(skeletons: Floats, chosen: NDArray[np.bool_]) -> None:
    """The other hand holds a phone or a cup, out of view. In place."""
    right_leads = right_handedness(skeletons) >= 0.5
    for side, hand in enumerate(HANDS):
        busy = chosen & (right_leads != side)
        skeletons[busy, :, hand] = skeletons[busy, :, WRISTS.start + side] = np.nan


def from_few_frames(points: Points, rng: Generator) -> Points:
    """(signs, frames, 52) as a low frame rate leaves them: straight lines between a few of their frames."""
    count, frames = points.shape[:2]
    gap = frames / rng.uniform(*_FEW_FRAMES, (count, 1))
    now = np.arange(frames)
    last_seen = now - (now - gap * rng.random((count, 1))) % gap
    before, after = (np.rint(each).clip(0, frames - 1).astype(int) for each in (last_seen, last_seen + gap))
    share = ((now - before) / np.maximum(after - before, 1)).clip(0, 1).astype(np.float32)[..., None]
    first, second = (points[np.arange(count)[:, None], each] for each in (before, after))
    between = first + (second - first) * share
    result: Points = np.where(np.isnan(between), np.where(share < 0.5, first, second), between)
    return result
