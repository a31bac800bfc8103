"""A speller's classes. Letters and digits never compete, since O and 0, V and 2, or F and 9 are one shape."""

import re
import unicodedata
from collections.abc import Collection
from string import ascii_uppercase, digits

import numpy as np
from numpy.typing import NDArray

from signserve.schemas import Options

LETTERS = ascii_uppercase
MOVING_LETTERS = "JZ"
DIGITS = digits
CHARACTERS = LETTERS + DIGITS
# The numbers that are signs of their own, each with the sign that its hand shows before and after it moves.
NUMBER_SIGNS = {
    "10": "10",  # the thumb up
    **{f"1{digit}": digit for digit in DIGITS[1:]},
    "20": "20",  # the L shape
    "21": "20",
    "23": "3",
    "25": "5",
}
NUMERALS = (*DIGITS, *NUMBER_SIGNS)
SYMBOLS = (*LETTERS, *NUMERALS)
REPEAT = len(SYMBOLS)  # the slide or bounce that doubles the character before it
WORD_END = REPEAT + 1  # the hand is away, relaxed or signing
BLANK = WORD_END + 1
CLASSES = BLANK + 1

RULED_OUT = -1e4
_UNSPELLED = re.compile(r"[\u0300-\u036f'\u2019.-]")


def as_spelled(word: str) -> str:
    """Without the accents and marks that no hand makes, as in JOSÉ and O'BRIEN."""
    return word if word.isascii() and word.isalnum() else _UNSPELLED.sub("", unicodedata.normalize("NFKD", word))


def alphabet_for(options: Options) -> str:
    return DIGITS if options.spelling == "digits" else LETTERS


def class_bias(characters: Collection[str]) -> NDArray[np.float32]:
    """To add to logits, so that no character but these is read. The number signs go with the digits."""
    bias = np.zeros(CLASSES, np.float32)
    bias[[n for n, symbol in enumerate(SYMBOLS) if symbol[0] not in characters]] = RULED_OUT
    return bias


def network_classes(symbols: Collection[str]) -> NDArray[np.intp]:
    """The class of each output of a network that learnt these symbols. It has none for number signs unless it did."""
    has_numbers = not NUMBER_SIGNS.keys().isdisjoint(symbols)
    return np.array([n for n in range(CLASSES) if has_numbers or not len(CHARACTERS) <= n < REPEAT])
