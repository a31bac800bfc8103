"""A speller's classes. Letters and digits never compete, since O and 0, V and 2, or F and 9 are one shape."""

import re
import unicodedata
from string import ascii_uppercase, digits

import numpy as np

from signserve.schemas import Options

LETTERS = ascii_uppercase
MOVING_LETTERS = "JZ"
DIGITS = digits
CHARACTERS = LETTERS + DIGITS
REPEAT = len(CHARACTERS)  # the slide or bounce that doubles the character before it
WORD_END = REPEAT + 1  # the hand is away, relaxed or signing
BLANK = WORD_END + 1
CLASSES = BLANK + 1

_RULED_OUT = -1e4
_UNSPELLED = re.compile(r"[\u0300-\u036f'\u2019.-]")


def as_spelled(word: str) -> str:
    """Without the accents and marks that no hand makes, as in JOSÉ and O'BRIEN."""
    return word if word.isascii() and word.isalnum() else _UNSPELLED.sub("", unicodedata.normalize("NFKD", word))


def alphabet_for(options: Options) -> str:
    return DIGITS if options.spelling == "digits" else LETTERS


def class_bias(characters: str) -> np.typing.NDArray[np.float32]:
    """To add to logits, so that no character but these is read."""
    bias = np.zeros(CLASSES, np.float32)
    bias[[n for n, character in enumerate(CHARACTERS) if character not in characters]] = _RULED_OUT
    return bias
