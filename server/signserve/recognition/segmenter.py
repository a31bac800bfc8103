"""Finds where one sign ends and the next begins, while the hands stay up.

A Siformer slides over the frames: at each look it scores windows of several lengths that end now. Dynamic
programming then finds the run of windows that explains the most, with a background class for what lies between.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from signserve.keypoints.sign import Sign
from signserve.keypoints.track import Floats
from signserve.runtime.steps import Steps

Fit = Callable[[Sequence[Sign]], Steps[Floats]]  # each window's cosine to its nearest sign

LONGEST_MS = 4800
_LENGTHS_MS = (400, 530, 670, 800, 930, 1070, 1330, 1600, 1870, 2270, 2670, 3200)
BACKGROUND = 0.33  # the cosine that time is worth when it is given to no sign
COST = 0.07  # of each sign, in cosine × seconds: what keeps one sign from being read as two
_REMEMBERED = 6


@dataclass(frozen=True)
class Span:
    start_ms: float
    end_ms: float


@dataclass(frozen=True)
class _Cut:
    """The best reading of everything up to `t_ms`."""

    t_ms: float
    score: float
    spans: tuple[Span, ...]


class Segmenter:
    """Its work at a look, and its memory, do not grow with the stream."""

    def __init__(self, fit: Fit) -> None:
        self._fit = fit
        self._cuts: deque[_Cut] = deque()

    def look(self, recent: Sign) -> Steps[tuple[Span, ...]]:
        """The last few signs of the best reading so far. `recent` is the last `LONGEST_MS` of signing."""
        now, cuts = recent.end_ms, self._cuts
        if not cuts:
            cuts.append(_Cut(recent.start_ms, 0, ()))
        if now <= cuts[-1].t_ms:
            return cuts[-1].spans
        while len(cuts) > 1 and now - cuts[0].t_ms > LONGEST_MS:
            cuts.popleft()
        nearest = (min(cuts, key=lambda cut: abs(now - cut.t_ms - length)) for length in _LENGTHS_MS)
        starts = [cut for cut in dict.fromkeys([cuts[0], *nearest]) if now - cut.t_ms >= 0.75 * _LENGTHS_MS[0]]
        best = _Cut(now, cuts[-1].score, cuts[-1].spans)
        fits = (yield from self._fit([recent.between(cut.t_ms, now) for cut in starts])).tolist() if starts else []
        for cut, fit in zip(starts, fits, strict=True):
            # A lone sign pays nothing, or a quick one would never outweigh the background.
            score = cut.score + (fit - BACKGROUND) * (now - cut.t_ms) / 1000 - COST * bool(cut.spans)
            if score > best.score:
                best = _Cut(now, score, (*cut.spans[-_REMEMBERED:], Span(cut.t_ms, now)))
        cuts.append(best)
        return best.spans
