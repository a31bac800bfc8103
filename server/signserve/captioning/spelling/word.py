"""A spelled word or number."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from signserve.captioning import constants
from signserve.keypoints.track import Floats
from signserve.protocol import Guess
from signserve.recognition.alphabet import SYMBOLS

MAX_READINGS = 32


class SpellerFrame(NamedTuple):
    """The speller's answer for a frame with a hand."""

    t_ms: float
    log_probs: Floats
    exit_layer: int
    is_paired: bool = False  # as `HandPicker` has it


@dataclass(frozen=True)
class Character:
    """A letter, a digit or a number sign. `probs` has each symbol's mean probability over its `frames`."""

    symbol: str
    probs: Floats
    frames: int
    start_ms: float
    end_ms: float

    @property
    def confidence(self) -> float:
        return float(self.probs[SYMBOLS.index(self.symbol)])


@dataclass(frozen=True)
class Word:
    """`readings` has the probability of each text that it may be, likeliest first. `characters` are the first one's."""

    readings: dict[str, float]
    characters: list[Character]
    frames: Sequence[SpellerFrame]

    @property
    def text(self) -> str:
        return next(iter(self.readings))

    @property
    def start_ms(self) -> float:
        return self.characters[0].start_ms

    @property
    def end_ms(self) -> float:
        return self.characters[-1].end_ms

    @property
    def exit_layer(self) -> int:
        return max(frame.exit_layer for frame in self.frames if self.start_ms <= frame.t_ms < self.end_ms)

    @property
    def is_long_enough(self) -> bool:
        """To be told from a sign's shapes."""
        return len(self.text) >= constants.MIN_LETTERS and len(set(self.text)) > 1

    def guesses(self, count: int) -> list[Guess]:
        best = list(self.readings.items())[:count]
        return [Guess(gloss=text, confidence=round(prob, 4), spelled=True) for text, prob in best]

    def joined(self, later: "Word") -> "Word":
        pairs = [(a + b, p * q) for a, p in self.readings.items() for b, q in later.readings.items()]
        readings = dict(
            sorted(dict(sorted(pairs, key=lambda pair: pair[1])).items(), key=lambda pair: -pair[1])[:MAX_READINGS]
        )
        return Word(readings, self.characters + later.characters, [*self.frames, *later.frames])
