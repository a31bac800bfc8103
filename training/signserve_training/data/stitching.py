"""Sentences made from single signs. They have no coarticulation or grammar, only the lack of pauses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from signserve.keypoints.sign import Sign, SignTable
from signserve.keypoints.skeleton import HANDS
from signserve.keypoints.track import Floats
from signserve.practice.animation import bridge, rest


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
            pieces += [rest(piece[0], round(0.3 * fps))]
        pieces += [bridge(pieces[-1][-1], piece[0], round(rng.uniform(0.07, 0.27) * fps)), piece]
        ends.append(sum(map(len, pieces)) - 1)
        if rng.random() < fidgets:
            pieces.append(_fidget(piece[-1], round(rng.uniform(0.5, 1.5) * fps), rng))
        if rng.random() < pauses or number == len(signs) - 1:
            pause = rest(pieces[-1][-1], round(rng.uniform(0.4, 0.8) * fps))
            pieces += [bridge(pieces[-1][-1], pause[0], round(0.15 * fps)), pause]
    return Stitched(np.concatenate(pieces), ends)


def _fidget(start: Floats, frames: int, rng: Generator) -> Floats:
    """The hands drift about with no aim."""
    result = np.repeat(start[None], frames, 0)
    for hand in HANDS:
        result[:, hand] += rng.normal(0, 0.008, (frames, 1, 2)).cumsum(0).cumsum(0).clip(-0.5, 0.5)
    return result
