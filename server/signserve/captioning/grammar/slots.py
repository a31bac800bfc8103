"""What may fill a slot: an entry of a list, any spelled word, or any number.

Each is an automaton whose state is the units that it has taken, so none is ever written out.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from signserve.captioning.grammar.lexicon import UNIT_OF, Word, spelled_text
from signserve.recognition.alphabet import REPEAT
from signserve.recognition.numbers import number_log_odds

_MAX_FREE_UNITS = 40


class Filler(Protocol):
    longest: int  # of its values, in units

    def next_units(self, taken: str) -> Iterable[str]: ...

    def words(self, taken: str) -> Sequence[Word] | None:
        """None unless the units are a whole value."""

    def log_prior(self, taken: str) -> float:
        """Of a whole value, among all that the slot may have."""


class Entries:
    """A list, as a trie that is searched by bisection. Of entries that are signed alike, the first is kept."""

    def __init__(self, entries: Iterable[Sequence[Word]]) -> None:
        self._words: dict[str, Sequence[Word]] = {}
        for words in entries:
            self._words.setdefault("".join(word.units for word in words), words)
        self._sorted = sorted(self._words)
        self.longest = max(map(len, self._sorted))

    def next_units(self, taken: str) -> Iterator[str]:
        place = bisect_left(self._sorted, taken + "\0")
        while place < len(self._sorted) and self._sorted[place].startswith(taken):
            yield (unit := self._sorted[place][len(taken)])
            place = bisect_left(self._sorted, taken + chr(ord(unit) + 1), place)

    def words(self, taken: str) -> Sequence[Word] | None:
        return self._words.get(taken)

    def log_prior(self, taken: str) -> float:
        return -math.log(len(self._sorted))


class AnyOf:
    """Any string of these characters. With the digits go the number signs."""

    longest = _MAX_FREE_UNITS + 1  # since a doubling that has begun is finished

    def __init__(self, characters: str) -> None:
        self._characters = characters
        self._units = "".join(unit for symbol, unit in UNIT_OF.items() if symbol[0] in characters)

    def next_units(self, taken: str) -> str:
        if taken.endswith(chr(REPEAT)):
            return taken[-2]
        if len(taken) >= _MAX_FREE_UNITS:
            return ""
        return self._units.replace(taken[-1], chr(REPEAT)) if taken else self._units

    def words(self, taken: str) -> Sequence[Word] | None:
        is_whole = all(unit in self.next_units(taken[:place]) for place, unit in enumerate(taken))
        return [Word(spelled_text(taken), taken)] if is_whole and taken[-1:] not in chr(REPEAT) else None

    def log_prior(self, taken: str) -> float:
        text = spelled_text(taken)
        return (number_log_odds(text) if text.isdecimal() else 0) - len(text) * math.log(len(self._characters))
