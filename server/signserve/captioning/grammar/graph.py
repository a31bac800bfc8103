"""A grammar as a graph over units, which is made deterministic only where the decoder walks it.

The phrases are one automaton whose symbols are units and slots, with as many nodes as they have words. A list is
stored once, however many phrases use it. So a grammar of a billion sentences is as small as its text.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from signserve.captioning.grammar.lexicon import Word
from signserve.captioning.grammar.slots import Filler
from signserve.errors import SignserveError

_MAX_CACHED = 200_000  # nodes and arcs in the caches, which start afresh beyond this
# Work is counted in nodes visited. A graph begins with an allowance by its size, and each new state adds to it.
_WORK_A_NODE, _MIN_ALLOWANCE, _WORK_A_STATE = 4, 200_000, 3000
_WORK_A_WAY = 20


@dataclass(frozen=True)
class Fill:
    """A slot."""

    name: str
    filler: Filler


@dataclass(frozen=True)
class Either:
    branches: list[list["Item"]]


Item = Word | Fill | Either
Nodes = frozenset[int]
# Each way to have come here: the nodes that follow, and inside a slot its filler and the units that it has taken.
State = tuple[tuple[Nodes, Filler | None, str], ...]
# The nodes after each symbol that may come next, and the first phrase that may end instead.
_Successors = tuple[dict[str | Filler, Nodes], int | None]


class Arcs(NamedTuple):
    """What leaves a state. `phrases` are the numbers of some that end there, the first of each way."""

    units: NDArray[np.intp]
    states: list[Any]
    phrases: list[int]


class Reading(NamedTuple):
    """Units as a phrase's words. `slots` has the name of the slot that each word fills, if any."""

    log_prior: float = 0.0
    words: tuple[Word, ...] = ()
    slots: tuple[str | None, ...] = ()

    def then(self, log_prior: float, words: Sequence[Word] = (), slot: str | None = None) -> "Reading":
        return Reading(self.log_prior + log_prior, (*self.words, *words), (*self.slots, *[slot] * len(words)))


class Graph:
    """Safe to use from any thread, as nothing changes but its caches and a rough count of its work."""

    def __init__(self, phrases: Sequence[Either]) -> None:
        self._phrases = phrases
        # Node n is the end of phrase n. Any later node has a symbol and one next node, or no symbol and several.
        self._symbols: list[str | Filler | None] = [None] * len(phrases)
        self._next: list[list[int]] = [[] for _ in phrases]
        self._to_end = [0] * len(phrases)  # the fewest symbols from each node to its phrase's end
        self.start: State = ((frozenset(self._add(phrase, end) for end, phrase in enumerate(phrases)), None, ""),)
        self._arcs: dict[State, Arcs] = {}
        self._successors: dict[Nodes, _Successors] = {}
        self._cached = 0
        self._allowance = self._full_allowance = _MIN_ALLOWANCE + _WORK_A_NODE * len(self)
        self._first_arcs = self._find_arcs(self.start)

    def __len__(self) -> int:
        return len(self._next)

    def arcs(self, state: State) -> Arcs:
        """Raises `bad_grammar` once the states have proved too costly, as long runs of options and slots make them."""
        if state is self.start:
            return self._first_arcs
        if (arcs := self._arcs.get(state)) is None:
            if self._cached > _MAX_CACHED:
                self._arcs, self._successors, self._cached = {}, {}, 0
            arcs = self._arcs[state] = self._find_arcs(state)
            self._cached += 1 + (ways := sum(map(len, arcs.states)))
            self._allowance = min(self._allowance + _WORK_A_STATE - ways, self._full_allowance)
        return arcs

    def read(self, number: int, units: str, pauses: Sequence[float]) -> Reading:
        """The likeliest way in which a phrase has these units. Every choice and entry is as likely as its fellows.

        `pauses` has the seconds before each unit, which part two slots that could share their letters another way.
        """

        def advance(item: Item, start: int, so_far: Reading) -> Iterator[tuple[int, Reading]]:
            if isinstance(item, Word):
                if units.startswith(item.units, start):
                    yield start + len(item.units), so_far.then(0, [item])
            elif isinstance(item, Fill):
                for end in range(start + 1, min(len(units), start + item.filler.longest) + 1):
                    if words := item.filler.words(taken := units[start:end]):
                        yield end, so_far.then(item.filler.log_prior(taken) + 1e-3 * pauses[start], words, item.name)
            else:
                for branch in item.branches:
                    found = {start: so_far.then(-math.log(len(item.branches)))}
                    for part in branch:
                        steps = (step for each in found.items() for step in advance(part, *each))
                        found = dict(sorted(steps, key=lambda step: step[1].log_prior))
                    yield from found.items()

        whole = (reading for end, reading in advance(self._phrases[number], 0, Reading()) if end == len(units))
        return max(whole, key=lambda reading: reading.log_prior).then(-math.log(len(self._phrases)))

    def completion(self, state: State) -> tuple[str, State]:
        """Units that take a short way from the state to a phrase's end, and the state there."""

        def distance(ways: State) -> float:
            return min(
                min(map(self._to_end.__getitem__, nodes)) + 0.5 * bool(filler and not filler.words(taken))
                for nodes, filler, taken in ways
            )

        units = ""
        while not (arcs := self.arcs(state)).phrases:
            unit, state = min(zip(arcs.units.tolist(), arcs.states, strict=True), key=lambda arc: distance(arc[1]))
            units += chr(unit)
        return units, state

    def _add(self, item: Item, following: int) -> int:
        """The node at which the item begins."""
        if isinstance(item, Either):
            starts = []
            for branch in item.branches:
                start = following
                for part in reversed(branch):
                    start = self._add(part, start)
                starts.append(start)
            return starts[0] if len(starts) == 1 else self._node(None, starts)
        for symbol in reversed(item.units) if isinstance(item, Word) else [item.filler]:
            following = self._node(symbol, [following])
        return following

    def _node(self, symbol: str | Filler | None, following: list[int]) -> int:
        self._symbols.append(symbol)
        self._next.append(following)
        self._to_end.append((symbol is not None) + min(map(self._to_end.__getitem__, following)))
        return len(self._next) - 1

    def _spend(self, work: int) -> None:
        self._allowance -= work
        if self._allowance < 0:
            fault = "The grammar can read the same signs or letters in too many ways to search."
            raise SignserveError("bad_grammar", f"{fault} Put fewer optional parts and slots in a row.")

    def _successors_of(self, nodes: Nodes) -> _Successors:
        if known := self._successors.get(nodes):
            return known
        after: dict[str | Filler, set[int]] = {}
        waiting, seen = sorted(nodes, reverse=True), set(nodes)
        while waiting:
            node = waiting.pop()
            if (symbol := self._symbols[node]) is not None:
                after.setdefault(symbol, set()).update(self._next[node])
            else:
                waiting += (new := [each for each in self._next[node] if each not in seen])
                seen.update(new)
        self._spend(len(seen))
        first = min(seen)
        phrase = first if first < len(self._phrases) else None
        found = self._successors[nodes] = {symbol: frozenset(each) for symbol, each in after.items()}, phrase
        self._cached += sum(map(len, after.values())) // 4  # a node in a set is much smaller than an arc
        return found

    def _find_arcs(self, state: State) -> Arcs:
        targets: dict[str, dict[tuple[Nodes, Filler | None, str], None]] = {}
        phrases = []
        for nodes, filler, taken in state:
            inside = [(nodes, filler, taken)] if filler else []
            if filler is None or filler.words(taken):
                successors, phrase = self._successors_of(nodes)
                phrases += [] if phrase is None else [phrase]
                for symbol, following in successors.items():
                    if isinstance(symbol, str):
                        targets.setdefault(symbol, {})[following, None, ""] = None
                    else:
                        inside.append((following, symbol, ""))
            self._spend(_WORK_A_WAY * len(inside))
            for following, slot, before in inside:
                for unit in slot.next_units(before):
                    targets.setdefault(unit, {})[following, slot, before + unit] = None
        return Arcs(np.array(list(map(ord, targets)), np.intp), list(map(tuple, targets.values())), phrases)
