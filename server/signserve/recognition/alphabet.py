"""A speller's classes. Letters and digits never compete, since O and 0, V and 2, or F and 9 are one shape."""

from string import ascii_uppercase, digits

import numpy as np

LETTERS = ascii_uppercase
MOVING_LETTERS = "JZ"
DIGITS = digits
CHARACTERS = LETTERS + DIGITS
REPEAT = len(CHARACTERS)  # the slide or bounce that doubles the character before it
WORD_END = REPEAT + 1  # the hand is away, relaxed or signing
BLANK = WORD_END + 1
CLASSES = BLANK + 1

_RULED_OUT = -1e4


def class_bias(characters: str) -> np.typing.NDArray[np.float32]:
    """To add to logits, so that no character but these is read."""
    bias = np.zeros(CLASSES, np.float32)
    bias[[n for n, character in enumerate(CHARACTERS) if character not in characters]] = _RULED_OUT
    return bias
