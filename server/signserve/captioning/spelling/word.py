"""A spelled word, put together from a speller's frames.

A run is consecutive frames with one likeliest character. Plain CTC would give a character for each run, and so spell
"MNM" for one doubtful M, and "AA" for an A with a bad frame in it. Here runs of one shape are joined unless the speller
saw a doubling movement between them, and a run far shorter than the word's others is a shape passed on the way.
"""

import math
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from signserve.captioning import constants
from signserve.keypoints.track import Floats
from signserve.protocol import Guess
from signserve.recognition.alphabet import CHARACTERS, MOVING_LETTERS


@dataclass(frozen=True)
class CharacterRun:
    """`total` sums each character's probability over the `frames`.

    `gap_frames` came between it and the last run, and `repeat` sums their probabilities of a doubling movement.
    """

    total: Floats
    frames: int
    start_ms: float
    end_ms: float
    exit_layer: int
    gap_frames: int
    repeat: float

    @property
    def character(self) -> str:
        return CHARACTERS[int(self.total.argmax())]

    @property
    def weight(self) -> float:
        """Frames' worth of any character: one that is hard to name is there all the same."""
        return float(self.total.sum())

    @property
    def confidence(self) -> float:
        return float(self.total.max()) / self.frames

    @property
    def probs(self) -> Floats:
        result: Floats = self.total / self.total.sum()
        return result

    def joined(self, later: "CharacterRun") -> "CharacterRun":
        return replace(
            self,
            total=self.total + later.total,
            frames=self.frames + later.frames,
            end_ms=later.end_ms,
            exit_layer=max(self.exit_layer, later.exit_layer),
        )


def _is_one_character(first: CharacterRun, second: CharacterRun) -> bool:
    if first.character != second.character:
        return not second.gap_frames and float(np.minimum(first.probs, second.probs).sum()) > constants.SLIGHT_SHARE
    if first.character in MOVING_LETTERS:
        # It is doubled by drawing it again.
        return second.gap_frames < 2 or min(first.frames, second.frames) <= constants.DRAWN_SLOWNESS
    return second.repeat < 1  # a frame's worth of the doubling movement


def _joined(runs: list[CharacterRun]) -> list[CharacterRun]:
    result: list[CharacterRun] = []
    for run in runs:
        result.append(result.pop().joined(run) if result and _is_one_character(result[-1], run) else run)
    return result


def _slowness(run: CharacterRun) -> float:
    return constants.DRAWN_SLOWNESS if run.character in MOVING_LETTERS else 1


def characters_of(runs: list[CharacterRun]) -> list[CharacterRun]:
    """One run for each character of the word."""
    joined = _joined(runs)
    # The median by time, so that many short runs do not outvote the few that were held.
    weights = [min(run.weight / _slowness(run), constants.FULL_LETTER) for run in joined]
    usual = median(weight for weight in weights for _ in range(math.ceil(weight))) if joined else 0
    return _joined([run for run in joined if run.weight >= constants.SLIGHT_SHARE * usual])


def best_words(characters: list[CharacterRun], count: int) -> list[Guess]:
    """The likeliest word, and then the likeliest that differ from it in one character."""
    word = "".join(run.character for run in characters)
    probs = np.array([run.probs for run in characters], np.float64)
    confidence = float(probs.max(1).prod())
    odds = probs / probs.max(1, keepdims=True)
    odds[np.arange(len(word)), probs.argmax(1)] = 0
    guesses = [(word, confidence)]
    for place, other in zip(*np.unravel_index(np.argsort(-odds, None)[: count - 1], odds.shape), strict=True):
        if odds[place, other] > 0:
            guesses.append((word[:place] + CHARACTERS[other] + word[place + 1 :], confidence * odds[place, other]))
    return [Guess(gloss=text, confidence=round(float(prob), 4), spelled=True) for text, prob in guesses]
