"""How often the tracker runs its networks."""

import math
from dataclasses import dataclass, replace
from functools import cache


@dataclass(frozen=True)
class Intervals:
    # Between poses for an idle arm that moves, with no, one and both hands followed.
    watch_ms: tuple[float, float, float]
    # Flow stands in for the hand network this long while no joint's surroundings differ by over so many grey levels.
    carried: tuple[tuple[float, float], ...]
    full_network: bool  # for a hand that the light one misses
    light_network: bool = True
    # Flow does not stand in once a joint has moved against the others by this share of the hand's extent.
    max_bending: float = math.inf


_USUAL = Intervals(watch_ms=(120, 190, math.inf), carried=((140, 16), (420, 5)), full_network=True)
_LONG = Intervals(watch_ms=(300, 450, math.inf), carried=((210, 18), (520, 7)), full_network=False)
_SPELLING_BENDING = 0.05  # neighbouring letters may differ by one finger, which flow would drag along


@cache
def intervals_at(rate_share: float, *, spelling: bool = False, is_noisy: bool = False) -> Intervals:
    """A lower frame rate alone saves little, as hands are then lost more often. So the lowest also runs less."""
    intervals = _USUAL if rate_share >= 0.5 else _LONG
    if is_noisy and intervals.full_network:  # the light network loses hands in noise
        intervals = replace(intervals, light_network=False)
    return replace(intervals, max_bending=_SPELLING_BENDING) if spelling else intervals
