"""What can be measured of a sign without a model: where it is made, with how many hands, and how much it moves."""

from typing import NamedTuple

import numpy as np

from signserve.keypoints.skeleton import KNUCKLES, RIGHT_HAND, WRISTS, hands_of, length
from signserve.keypoints.track import Floats
from signserve.practice.alignment import FRAMES

CORE = slice(FRAMES // 5, -FRAMES // 5)  # without the hands' rise and fall
_ARM_UP = 1.05  # a wrist above this is in use, though its hand may be hidden behind the other


class Traits(NamedTuple):
    """In shoulder widths, y downward. The first two are the leading hand's."""

    top: float  # about the highest that it reaches
    side: float  # how far from the body's middle it mostly is
    movement: float  # how far the liveliest point of either hand strays from its usual place
    other_hand: float  # the share of the time that the other arm is up


def measure(skeletons: Floats) -> Traits:
    """Of a right-handed sign's (FRAMES, 52, 2). What cannot be measured, for want of a hand, is NaN."""
    core = skeletons[CORE]
    sides = core[:, KNUCKLES[1], 0]
    other_hand = np.isfinite(core[:, KNUCKLES[0], 0]) | (core[:, WRISTS.start, 1] < _ARM_UP)
    return Traits(
        top=quantile(skeletons[:, RIGHT_HAND, 1].min(1), 0.15),
        side=abs(quantile(sides, 0.5)),
        movement=max(map(_movement, hands_of(core).swapaxes(0, 1))) if np.isfinite(sides).mean() >= 0.5 else np.nan,
        other_hand=float(other_hand.mean()),
    )


def quantile(values: Floats, share: float) -> float:
    """Of those that are known, or NaN. `np.nanquantile` would warn of that."""
    known = values[np.isfinite(values)]
    return float(np.quantile(known, share)) if len(known) else np.nan


def _movement(hand: Floats) -> float:
    seen = hand[np.isfinite(hand).all((1, 2))]
    return float(np.percentile(length(seen - np.median(seen, 0)), 75, axis=0).max()) if len(seen) else 0
