"""What beginners do at their own webcams. Points are (signs, frames, 52), as x + iy in shoulder widths."""

import numpy as np
from numpy.random import Generator

from signserve.keypoints.skeleton import BODY, ELBOWS, EYES, HANDS, KNUCKLES, MOUTH, WRISTS, Points
from signserve.keypoints.track import Floats
from signserve_training.augment.variation import scatter

# How often each thing happens to a beginner's sign.
_REPEATED = 0.35
_HELD = 0.3
_BARELY_MOVED = 0.12
_TWO_FOR_ONE = 0.06
_ONE_FOR_TWO = 0.2  # of signs whose hands mirror each other
_MOVED_ASIDE = 0.5  # of one-handed signs that are made clear of the body
_RUNS_ON = 0.15  # at each end, of anyone's signs
_CHIN = -0.3


def beginner_moments(count: int, frames: int, rng: Generator) -> Floats:
    """Progress through a sign's stroke alone, without the hands' rise and fall: perhaps repeated, held or slight."""
    start = rng.uniform(0.1, 0.35, (count, 1))
    end = rng.uniform(0.6, 0.88, (count, 1))
    time = (np.arange(frames) + rng.uniform(0.2, 0.8, (count, frames))) / frames
    style = rng.random((count, 1))
    # Each cycle is the stroke and a quicker way back. A recording may begin anywhere in it.
    phase = (time * rng.uniform(1, 2.5, (count, 1)) + rng.random((count, 1))) % 1
    repeated = np.interp(phase, [0, 0.6, 0.65, 1], [0, 1, 1, 0])
    before, after = rng.uniform(0, 0.4, (2, count, 1))
    held = np.clip((time - before) / (1 - before - after), 0, 1)
    slight = rng.uniform(0.3, 0.7, (count, 1)) + (repeated - 0.5) * rng.uniform(0, 0.4, (count, 1))
    styles = [style < _REPEATED, style < _REPEATED + _HELD, style < _REPEATED + _HELD + _BARELY_MOVED]
    moments: Floats = start + (end - start) * np.select(styles, [repeated, held, slight], time)
    return moments


def swap_hand_count(points: Points, rng: Generator) -> Points:
    """Some one-handed signs get the mirror image as a second hand, and some symmetric ones lose theirs."""
    places = points[..., KNUCKLES]
    seen = np.isfinite(places).mean(1)
    draw = rng.random(len(points))
    asymmetry = np.abs(np.nan_to_num(places[..., 0] + places[..., 1].conj())).mean(1)
    for side, hand in enumerate(HANDS):
        other = HANDS[1 - side]
        doubled = (seen[:, side] > 0.7) & (seen[:, 1 - side] == 0) & (draw < _TWO_FOR_ONE)
        points[doubled, :, other] = -points[doubled, :, hand].conj()
        for joint in (WRISTS.start, ELBOWS.start):
            points[doubled, :, joint + 1 - side] = -points[doubled, :, joint + side].conj()
        halved = (seen.min(1) > 0.7) & (asymmetry < 0.2) & (draw // (_ONE_FOR_TWO / 2) == side)
        points[halved, :, hand] = np.nan
        points[halved, :, WRISTS.start + side] = np.nan
    return points


def at_a_webcam(points: Points, rng: Generator) -> Points:
    """Hands that are near the lens and lifted into the picture, before a camera that is low, close or tilted."""
    count = len(points)
    places = points[..., KNUCKLES]
    seen = np.isfinite(places)
    middle = np.where(seen, places, 0).sum(-1, keepdims=True) / np.maximum(seen.sum(-1, keepdims=True), 1)
    usual = middle.sum(1, keepdims=True) / np.maximum(seen.any(-1).sum(1), 1)[:, None, None]
    # Both hands grow about their common middle, so that those that touch still do.
    growth = np.exp(rng.uniform(-0.1, 0.6, (count, 1, 1)) * rng.random((count, 1, 1)))
    lift = -1j * rng.uniform(0, 0.6, (count, 1, 1)) * np.maximum(usual.imag - _CHIN, 0)
    clear = (np.abs(usual.real) > 0.35) & (usual.imag > _CHIN - 0.1) & (seen.mean(1).min(-1) < 0.2)[:, None, None]
    aside = np.sign(usual.real) * rng.uniform(-0.1, 0.5, (count, 1, 1)) - 1j * rng.uniform(-0.1, 0.7, (count, 1, 1))
    shift = lift + aside * (clear & (rng.random((count, 1, 1)) < _MOVED_ASIDE)) + scatter(rng, 0.04, count, 1, 1)
    for part in (slice(0, BODY.start), WRISTS):
        points[..., part] = middle + (points[..., part] - middle) * np.where(middle == 0, 1, growth) + shift
    points[..., ELBOWS] += shift / 2
    # From below, or leaning in, the head sinks toward the shoulders, and hands at the face with it.
    sink = 1j * rng.uniform(-0.05, 0.16, (count, 1, 1))
    points[..., EYES.start : MOUTH.stop] += sink
    points[..., : BODY.start] += sink * (middle.imag < _CHIN / 2)
    points *= np.exp(1j * rng.normal(0, 0.07, (count, 1, 1)))
    return points


def run_into_neighbours(points: Points, neighbours: Points, rng: Generator) -> None:
    """Blends the ends of some signs from and to the two poses of `neighbours`, in place."""
    count, frames = points.shape[:2]
    for end, distance in enumerate((np.arange(frames), np.arange(frames)[::-1])):
        reach = rng.uniform(0.1, 0.25, (count, 1)) * frames
        blend = 0.8 * np.maximum(1 - distance / reach, 0) * (rng.random((count, 1)) < _RUNS_ON)
        for part in (slice(0, BODY.start), WRISTS):
            points[..., part] += np.nan_to_num(neighbours[:, end, None, part] - points[..., part]) * blend[..., None]
