"""What is spelled in training. Most of it is random, so that an unusual name is not corrected into a usual one."""

import math
from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.random import Generator

from signserve.recognition.alphabet import NUMBER_SIGNS

_NAMES = 0.25  # the share of words
_DOUBLED = 0.1  # the share of a random string's characters
_MAX_LENGTH = 7
_HELD_OUT = 8  # one name in this many
_AT_RANDOM = 0.5


@cache
def names(letters: str, *, held_out: bool = False) -> list[str]:
    """Of people and places. Those that are `held_out` are for scoring, and nothing is learnt from them."""
    listed = Path(__file__).with_name("names.txt").read_text(encoding="utf-8").upper().split()
    return [name for n, name in enumerate(listed) if (n % _HELD_OUT == 0) == held_out and set(name) <= set(letters)]


def letter_pairs(letters: str) -> dict[str, float]:
    """The log-odds of each letter after another, against any letter. A space is a word's start.

    Half of the letters are taken to follow at random, so no pair costs much, however rare it is in the names.
    """
    counts = Counter(first + second for name in names(letters) for first, second in pairwise(f" {name}"))
    pairs: dict[str, float] = {}
    for first in f" {letters}" if letters else "":
        following = np.array([counts[first + second] + 0.5 for second in letters])
        odds = _AT_RANDOM + (1 - _AT_RANDOM) * following / following.mean()
        pairs |= {first + second: round(math.log(each), 2) for second, each in zip(letters, odds, strict=True)}
    return pairs


def random_string(characters: str, length: int, rng: Generator) -> str:
    drawn = rng.integers(len(characters), size=length).tolist()
    return "".join(characters[number] * (1 + (rng.random() < _DOUBLED)) for number in drawn)


def random_word(letters: str, rng: Generator, longest: int = _MAX_LENGTH) -> str:
    if (known := names(letters)) and rng.random() < _NAMES:
        return known[rng.integers(len(known))][:longest]
    return random_string(letters, int(rng.integers(1, min(longest, _MAX_LENGTH) + 1)), rng)


def random_number(digits: str, longest: int, rng: Generator, *, has_signs: bool) -> list[str]:
    """Its symbols. With `has_signs`, it is most often a number below 100 in one of the ways that ASL has for it."""
    kind = rng.random()
    if not has_signs or kind < 0.2:
        return list(random_string(digits, int(rng.integers(1, min(longest, _MAX_LENGTH) + 1)), rng))
    first, second = (digits[each] for each in rng.integers((2, 0), len(digits)))
    if kind < 0.62:
        number = list(NUMBER_SIGNS)[rng.integers(len(NUMBER_SIGNS))]
        return [first, number] if rng.random() < 0.08 else [number]
    if kind < 0.74:
        return ["10", str(rng.integers(6, 10))] if rng.random() < 0.35 else ["20", rng.choice(list("13456789")).item()]
    return [first, first if kind < 0.83 else "0" if kind < 0.89 else second]
