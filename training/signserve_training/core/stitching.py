"""Sentences made from single signs. They have no coarticulation or grammar, only the lack of pauses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from signserve.keypoints.sign import Sign, SignTable
from signserve.keypoints.skeleton import BODY, FROM_TRACK, HANDS, KNUCKLES, WRISTS
from signserve.keypoints.track import POINTS, Floats, Track

_LAP = 1.5  # shoulder widths below the shoulders
_IN_PICTURE = 0.3, (0.5, 0.5)  # a shoulder width, and where the shoulders' middle is


@dataclass(frozen=True)
class Stitched:
    """`skeletons` is (frames, 52, 2), and `ends` has the last frame of each sign."""

    skeletons: Floats
    ends: list[int]


def stitch(signs: Sequence[Sign], fps: float, rng: Generator, *, pauses: float, fidgets: float = 0) -> Stitched:
    """Each sign is trimmed and given another speed. `pauses` and `fidgets` are the chances of either after one."""
    pieces: list[Floats] = []
    ends = []
    for number, sign in enumerate(signs):
        first, last = rng.uniform(0, 0.12), 1 - rng.uniform(0, 0.15)
        frames = max(round((sign.end_ms - sign.start_ms) / 1000 * (last - first) * fps * rng.uniform(0.75, 1.2)), 4)
        piece = SignTable([sign]).sample(np.array([0]), np.linspace(first, last, frames)[None])[0]
        if not pieces:
            pieces += [_rest(piece[0], round(0.3 * fps))]
        pieces += [_bridge(pieces[-1][-1], piece[0], round(rng.uniform(0.07, 0.27) * fps)), piece]
        ends.append(sum(map(len, pieces)) - 1)
        if rng.random() < fidgets:
            pieces.append(_fidget(piece[-1], round(rng.uniform(0.5, 1.5) * fps), rng))
        if rng.random() < pauses or number == len(signs) - 1:
            rest = _rest(pieces[-1][-1], round(rng.uniform(0.4, 0.8) * fps))
            pieces += [_bridge(pieces[-1][-1], rest[0], round(0.15 * fps)), rest]
    return Stitched(np.concatenate(pieces), ends)


def as_track(skeletons: Floats, fps: float) -> Track:
    points = np.full((len(skeletons), POINTS, 4), np.nan, np.float32)
    points[:, FROM_TRACK, :2] = skeletons * _IN_PICTURE[0] + _IN_PICTURE[1]
    return Track(np.arange(len(points)) * 1000 / fps, points, 720, 720)


def _rest(like: Floats, frames: int) -> Floats:
    rest = np.repeat(like[None], frames, 0)
    rest[:, : BODY.start] = np.nan
    rest[:, WRISTS, 1] = _LAP
    return rest


def _lowered(skeleton: Floats) -> Floats:
    result = skeleton.copy()
    for knuckle, hand in zip(KNUCKLES, HANDS, strict=True):
        result[hand, 1] += _LAP - skeleton[knuckle, 1]
    return result


def _bridge(before: Floats, after: Floats, frames: int) -> Floats:
    """Eased from one pose to the other. A hand that only one of them has comes from the lap, or goes there."""
    start, end = (np.where(np.isnan(one), _lowered(other), one) for one, other in ((before, after), (after, before)))
    share = np.linspace(0, 1, frames + 2, dtype=np.float32)[1:-1, None, None]
    result: Floats = start + (end - start) * share * share * (3 - 2 * share)
    return result


def _fidget(start: Floats, frames: int, rng: Generator) -> Floats:
    """The hands drift about with no aim."""
    result = np.repeat(start[None], frames, 0)
    for hand in HANDS:
        result[:, hand] += rng.normal(0, 0.008, (frames, 1, 2)).cumsum(0).cumsum(0).clip(-0.5, 0.5)
    return result
