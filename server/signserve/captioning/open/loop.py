"""The decoder's search on the simplest graph: one state, and an arc back to it for every sign and spelled word.

Whatever came before, the same units may follow. So paths that meet in time merge, a span needs only its best unit, and
no beam of prefixes is kept:

    score(end) = max(score(before end), score(start) + gain(start, end))
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Protocol

from signserve.captioning import constants
from signserve.captioning.captioner import Caption
from signserve.protocol import Unknown
from signserve.runtime.steps import Steps

_CERTAIN = 1e6  # a gain that no path can do without


def chance(tagged: float) -> float:
    """That the hands sign, or spell, from the tagger's probability."""
    return constants.SIGNING_ODDS * tagged / (constants.SIGNING_ODDS * tagged + 1 - tagged)


class Verdict(Enum):
    NOTHING = auto()  # it is no signing, or the last caption's sign going on
    DECLINED = auto()
    ACCEPTED = auto()
    SURE = auto()  # its caption need not wait for its end


@dataclass(frozen=True, eq=False)
class Arc:
    """A span of time as one unit. `gain` is against calling it nothing.

    `read` is told whether the span is over. If it is declined, it may yet begin a longer unit for `patience_ms`.
    """

    start_ms: float
    end_ms: float
    gain: float
    read: Callable[[bool], Steps[tuple[Verdict, Caption]]]
    patience_ms: float = 0


class Loop:
    """The arcs that are not decided yet. `said` is the last that was, and every path goes through it.

    An arc with the same start may take its place, since a sign can go on after its caption.
    """

    def __init__(self) -> None:
        self.said: Arc | None = None
        self._arcs: list[Arc] = []
        # For each arc, the score of the best path that ends with it, and the arc before it there.
        self._totals: dict[Arc, tuple[float, Arc | None]] = {}
        self._best: Arc | None = None
        self._is_searched = True

    def may_start(self, t_ms: float) -> bool:
        return self.said is None or t_ms >= self.said.end_ms or t_ms == self.said.start_ms

    def after_said(self, t_ms: float) -> float:
        """The first time from then on that has not been told."""
        return max(t_ms, self.said.end_ms) if self.said else t_ms

    def add(self, arcs: Iterable[Arc]) -> None:
        self._keep([*self._arcs, *arcs])

    def remove(self, arc: Arc | None) -> None:
        self._keep([each for each in self._arcs if each is not arc])

    def commit(self, arc: Arc) -> None:
        self.said = arc
        self._keep([arc, *(each for each in self._arcs if each.end_ms > arc.end_ms)])

    def forget(self, until_ms: float = math.inf) -> None:
        """The arcs that end by then."""
        if self._arcs and self._arcs[0].end_ms <= until_ms:
            self.said = self.said if self.said and self.said.end_ms > until_ms else None
            self._keep([arc for arc in self._arcs if arc.end_ms > until_ms])

    def total(self, arc: Arc) -> float:
        """The score of the best path that ends with it."""
        self._search()
        return self._totals[arc][0] if arc in self._totals else -math.inf

    def best_path(self) -> list[Arc]:
        """From after what was said."""
        self._search()
        path = []
        arc = self._best
        while arc and not self._is_said(arc):
            path.append(arc)
            arc = self._totals[arc][1]
        return path[::-1]

    def _is_said(self, arc: Arc) -> bool:
        return self.said is not None and arc.start_ms == self.said.start_ms

    def _keep(self, arcs: list[Arc]) -> None:
        self._arcs = sorted((arc for arc in arcs if self.may_start(arc.start_ms)), key=lambda arc: arc.end_ms)
        self._is_searched = False

    def _search(self) -> None:
        if self._is_searched:
            return
        ends_ms = [-math.inf]
        best: list[tuple[float, Arc | None]] = [(0, None)]
        self._totals = {}
        for arc in self._arcs:
            score, before = best[bisect_right(ends_ms, arc.start_ms) - 1]
            score += arc.gain + _CERTAIN * self._is_said(arc)
            self._totals[arc] = score, before
            if score > best[-1][0]:
                ends_ms.append(arc.end_ms)
                best.append((score, arc))
        self._best = best[-1][1]
        self._is_searched = True


class Source(Protocol):
    """A model's arcs. It will give none that competes with an arc that ends by `settled_ms`."""

    @property
    def settled_ms(self) -> float: ...

    @property
    def is_paused(self) -> bool: ...

    def push(self, frame: Any, loop: Loop, rate_share: float) -> Steps[bool]:
        """Adds to the loop, and says whether anything has changed."""

    def flush(self, loop: Loop) -> Steps[None]:
        """Adds the rest, and settles everything."""

    def heard(self, said: Caption | Unknown) -> None:
        """A final or an `unknown` of any source's."""
