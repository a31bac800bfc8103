"""Finds the strings of units in a graph that best explain a stream: a beam search that keeps step with time.

Every model's scores come in one form: the gain of calling a span of time one unit, against calling it nothing. The
Siformer scores spans of many lengths, and a CTC model scores each frame as a span. A path gives each of its units one
or more spans, in order and with no overlap, and the time between them scores 0. So, for a prefix p that ends in unit u,

    score(p, end) = max(score(p, before end),
                        score(p without u, start) + gain(start, end, u) − the cost of a new unit,
                        score(p, start) + gain(start, end, u) − the cost of going on with one)

The prefixes form a tree, whose best leaves grow and whose worst are cut. The root stays, so a phrase may begin at any
time.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from signserve.captioning.grammar.graph import Arcs, State
from signserve.keypoints.track import Floats

BEAM = 48
_NONE = -1  # as a unit; `Spans.gains` has a last row for it


class Automaton(Protocol):
    @property
    def start(self) -> Any: ...

    def arcs(self, state: Any) -> Arcs: ...


@dataclass(frozen=True)
class Spans:
    """Spans that end together. `gains` is (units + 1, spans), and −inf where a unit is another model's, and last."""

    starts_ms: list[float]
    end_ms: float
    gains: Floats
    new_cost: float | Floats  # the same for all units, or a column
    repeat_cost: float


@dataclass(frozen=True)
class Segment:
    """A span on a path: the `span`th of the `step`th `Spans`. `place` is its unit's in the path's units."""

    place: int
    step: int
    span: int


@dataclass(frozen=True)
class Path:
    units: str
    state: State
    score: float
    segments: list[Segment]


class _Prefix:
    """A node of the tree. `open_units` are its arcs' units, or `_NONE` where that child is in the tree."""

    __slots__ = ("arc", "arcs", "children", "open_units", "state")

    def __init__(self, state: State, arcs: Arcs, arc: int) -> None:
        self.state, self.arcs, self.arc = state, arcs, arc
        self.open_units = arcs.units.copy()
        self.children = 0


class Decoder:
    """One phrase's search. Each prefix has a column in its arrays, and each step a row."""

    def __init__(self, graph: Automaton, beam: int = BEAM) -> None:
        self._graph = graph
        self._beam = beam
        self._prefixes = {0: _Prefix(graph.start, graph.arcs(graph.start), 0)}
        self._free: list[int] = []
        self._parents = np.zeros(1, np.intp)
        self._units = np.full(1, _NONE, np.intp)
        self._scores: Floats = np.zeros((1, 1), np.float32)
        # 0 for none; else the span from 1, negative if it began the unit.
        self._moves: NDArray[np.int8] = np.zeros((1, 1), np.int8)
        self._ends_ms = [-np.inf]
        self._start_rows: list[list[int]] = [[]]

    def push(self, spans: Spans) -> None:
        """They must end no earlier than those before them."""
        rows = [bisect_right(self._ends_ms, start_ms) - 1 for start_ms in spans.starts_ms]
        row = len(self._ends_ms)
        self._ends_ms.append(spans.end_ms)
        self._start_rows.append(rows)
        if row == len(self._scores):
            self._scores, self._moves = np.tile(self._scores, (2, 1)), np.tile(self._moves, (2, 1))
        before = self._scores[rows].T
        first_gains = spans.gains - spans.new_cost
        repeated = before + (spans.gains[self._units] - spans.repeat_cost)
        begun = before[self._parents] + first_gains[self._units]
        options = np.concatenate([self._scores[row - 1, :, None], repeated, begun], 1)
        moves = options.argmax(1)
        self._scores[row] = options.max(1)
        self._moves[row] = np.where(moves > len(rows), len(rows) - moves, moves)
        self._grow(first_gains, before, row)

    @property
    def best_score(self) -> float:
        return float(self._now.max())

    def best_prefix(self) -> Path:
        """Whether or not a phrase may end there."""
        return self._path(int(self._now.argmax()))

    def best_open_score(self) -> float:
        """Of the prefixes that may grow, but for the empty one."""
        now = self._now.tolist()
        return max((now[n] for n, prefix in self._prefixes.items() if n and prefix.arcs.states), default=-np.inf)

    def best_paths(self, *, whole: bool = True) -> Iterator[Path]:
        """Best first: those at which a phrase may end, or else those at which none may."""
        ranked = (column for column in np.argsort(-self._now, kind="stable").tolist() if column in self._prefixes)
        columns = [column for column in ranked if column and bool(self._prefixes[column].arcs.phrases) == whole]
        return map(self._path, columns)

    @property
    def _now(self) -> Floats:
        now: Floats = self._scores[len(self._ends_ms) - 1]
        return now

    def _grow(self, first_gains: Floats, before: Floats, row: int) -> None:
        """Adds the children that these spans bring into the beam, and cuts the leaves that then fall out of it."""
        prefixes = self._prefixes
        open_units = [prefix.open_units for prefix in prefixes.values()]
        counts = np.fromiter(map(len, open_units), np.intp)
        owners = np.repeat(np.fromiter(prefixes, np.intp), counts)
        options = before[owners] + first_gains[np.concatenate(open_units)]
        scores = options.max(1)
        everything = np.concatenate([self._now, scores])
        floor = np.partition(everything, -self._beam)[-self._beam] if len(everything) > self._beam else -np.inf
        floor = max(floor, np.finfo(np.float32).min)
        new = np.flatnonzero(scores >= floor)
        if len(new) > self._beam:  # some are tied at the floor
            new = new[np.argsort(-scores[new], kind="stable")[: self._beam]]
        arcs = new - np.repeat(counts.cumsum() - counts, counts)[new]
        columns = [self._add(parent, arc) for parent, arc in zip(owners[new].tolist(), arcs.tolist(), strict=True)]
        self._scores[row, columns] = scores[new]
        self._moves[row, columns] = -1 - options[new].argmax(1)
        for column in np.flatnonzero((self._now < floor) & (self._units != _NONE)).tolist():
            if not prefixes[column].children:
                self._cut(column)

    def _add(self, parent_column: int, arc: int) -> int:
        if not self._free:
            self._widen()
        column = self._free.pop()
        parent = self._prefixes[parent_column]
        state = parent.arcs.states[arc]
        self._prefixes[column] = _Prefix(state, self._graph.arcs(state), arc)
        self._parents[column], self._units[column] = parent_column, parent.open_units[arc]
        parent.open_units[arc] = _NONE
        parent.children += 1
        return column

    def _cut(self, column: int) -> None:
        parent = self._prefixes[self._parents[column]]
        parent.open_units[self._prefixes.pop(column).arc] = self._units[column]
        parent.children -= 1
        self._units[column] = _NONE
        self._scores[:, column] = -np.inf
        self._free.append(column)

    def _widen(self) -> None:
        def padded(array: NDArray[Any], value: float) -> NDArray[Any]:
            return np.concatenate([array, np.full((*array.shape[:-1], self._beam), value, array.dtype)], -1)

        self._free += reversed(range(len(self._units), len(self._units) + self._beam))
        self._parents, self._units = padded(self._parents, 0), padded(self._units, _NONE)
        self._scores, self._moves = padded(self._scores, -np.inf), padded(self._moves, 0)

    def _path(self, column: int) -> Path:
        state, score = self._prefixes[column].state, float(self._now[column])
        units: list[str] = []
        spans = []  # each with the count of units after its own
        row = len(self._ends_ms) - 1
        while column:
            moves = self._moves[: row + 1, column].tolist()
            while True:
                while not moves[row]:
                    row -= 1
                move = moves[row]
                spans.append((len(units), row - 1, abs(move) - 1))
                row = self._start_rows[row][abs(move) - 1]
                if move < 0:
                    break
            units.append(chr(self._units[column]))
            column = self._parents[column]
        segments = [Segment(len(units) - 1 - later, step, span) for later, step, span in reversed(spans)]
        return Path("".join(reversed(units)), state, score, segments)
