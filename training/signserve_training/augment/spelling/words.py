"""What is spelled in training. Most of it is random, so that an unusual name is not corrected into a usual one."""

from functools import cache
from pathlib import Path

from numpy.random import Generator

from signserve.recognition.alphabet import DIGITS

_NAMES = 0.25  # the share of words
_DOUBLED = 0.08  # the share of a random string's characters
_MAX_LENGTH = 7


@cache
def _names(characters: str) -> list[str]:
    names = Path(__file__).with_name("names.txt").read_text(encoding="utf-8").upper().split()
    return [name for name in names if set(name) <= set(characters)]


def random_word(characters: str, rng: Generator) -> str:
    if characters[0] not in DIGITS and (names := _names(characters)) and rng.random() < _NAMES:
        return names[rng.integers(len(names))]
    word = ""
    for number in rng.integers(len(characters), size=rng.integers(1, _MAX_LENGTH + 1)).tolist():
        word += characters[number] * (1 + (rng.random() < _DOUBLED))
    return word
