"""Signs as they come outside a studio: cut short, run together, made with one hand, or seen in only a few frames."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from signserve.keypoints.skeleton import BODY, HANDS, KNUCKLES, WRISTS, Points
from signserve.keypoints.track import Floats
from signserve.recognition.features.signs import right_handedness

_STROKE = 0.15, 0.85  # of a dictionary's sign; the rest is the hands' rise and fall
_SHORT = 0.25, 0.55  # of the sign
_FEW_FRAMES = 4, 9
_TRANSITION = 0.02, 0.33  # of a sign's time in a sentence, at each end
_LINGERS = 0.3  # the share of one-handed signs beside which the other hand stays up from the sign before


def short_moments(count: int, frames: int, rng: Generator) -> Floats:
    """Progress through a part of a sign's stroke, which is all that a sentence leaves of it."""
    length = rng.uniform(*_SHORT, (count, 1))
    start = rng.uniform(_STROKE[0], _STROKE[1] - length)
    moments: Floats = start + length * (np.arange(frames) + 0.5) / frames
    return moments


def in_a_sentence(count: int, frames: int, rng: Generator) -> tuple[Floats, Floats]:
    """Progress through a stroke or a part of it, and (2, count, frames) of the way toward each neighbour."""
    time = (np.arange(frames) + 0.5) / frames
    arriving, leaving = rng.uniform(*_TRANSITION, (2, count, 1))
    start = rng.uniform(_STROKE[0], 0.45, (count, 1))
    end = rng.uniform(start + _SHORT[0], _STROKE[1])
    progress = start + (end - start) * np.clip((time - arriving) / (1 - arriving - leaving), 0, 1)
    away = np.maximum(1 - np.stack([time / arriving, (1 - time) / leaving]), 0)
    return progress, (away * rng.uniform(0.3, 1, (2, count, 1))).astype(np.float32)


def run_together(points: Points, neighbours: Points, away: Floats, rng: Generator) -> Points:
    """The hands come from the first pose of (signs, 2, 52) `neighbours`, and go to the second."""
    for end, blend in enumerate(away):
        for part in (slice(0, BODY.start), WRISTS):
            points[..., part] += np.nan_to_num(neighbours[:, end, None, part] - points[..., part]) * blend[..., None]
    lingers = rng.random(len(points)) < _LINGERS
    for side, (hand, knuckle) in enumerate(zip(HANDS, KNUCKLES, strict=True)):
        idle = lingers & np.isnan(points[:, :, knuckle]).all(1)
        lent = neighbours[idle, :1, hand]
        lent = lent + 1j * (rng.uniform(0.65, 1.1, (len(lent), 1, 1)) - neighbours[idle, :1, knuckle, None].imag)
        points[idle, :, hand] = lent
        points[idle, :, WRISTS.start + side] = lent[..., 0]
    return points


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
