"""How often the tracker asks its networks."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Effort:
    # Between poses for an idle arm that moves, with no, one and both hands followed.
    watch_ms: tuple[float, float, float]
    # Flow stands in for the hand network this long while no joint's surroundings differ by over so many grey levels.
    carried: tuple[tuple[float, float], ...]
    full_network: bool  # for a hand that the light one misses


FULL = Effort((120, 190, math.inf), ((140, 16), (420, 5)), full_network=True)
# A lower frame rate alone saves little, as hands are then lost more often. This is a busy server's last resort.
SPARING = Effort((300, 450, math.inf), ((210, 18), (520, 7)), full_network=False)
