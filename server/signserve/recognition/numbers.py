"""ASL's numbers as strings of a speller's symbols, both ways round."""

from collections.abc import Iterable
from itertools import product

from signserve.recognition.alphabet import DIGITS, NUMBER_SIGNS

# The thumb of 10 and the L of 20 may take a digit after them.
_COMPOUNDS = {("10", digit): f"1{digit}" for digit in "6789"} | {("20", digit): f"2{digit}" for digit in DIGITS}
_LONGEST_IN_PAIRS = 4  # digits, as in a time, a price or a year
_RUN_OF_DIGITS = -1.6  # five numbers in six are taken to be from 0 to 99


def number_text(symbols: Iterable[str]) -> str:
    """A number sign takes in the shape that is held before and after it, and counts once however often it moves."""
    parts: list[str] = []
    for symbol in symbols:
        if parts and NUMBER_SIGNS.get(parts[-1]) == symbol:
            continue
        if parts and NUMBER_SIGNS.get(symbol) == parts[-1]:
            parts.pop()
        if parts and (compound := _COMPOUNDS.get((parts[-1], symbol[-1]))) and symbol in (compound, compound[-1]):
            parts[-1] = compound
        elif not (parts and symbol in NUMBER_SIGNS and parts[-1] == symbol):
            parts.append(symbol)
    return "".join(parts)


def number_log_odds(digits: str) -> float:
    """How much likelier beforehand than a number from 0 to 99."""
    return 0 if len(digits) == 1 or (len(digits) == 2 and digits[0] != "0") else _RUN_OF_DIGITS


def number_forms(digits: str) -> list[tuple[str, ...]]:
    """The ways to sign them: one by one, and if they are few, in pairs from the right, as 10 30 for 1030."""
    if len(digits) > _LONGEST_IN_PAIRS:
        return [tuple(digits)]
    pairs = [digits[max(end - 2, 0) : end] for end in range(len(digits), 0, -2)][::-1]
    return [sum(forms, ()) for forms in product(*map(_forms_below_100, pairs))]


def _forms_below_100(number: str) -> list[tuple[str, ...]]:
    forms = [tuple(number), *(pair for pair, compound in _COMPOUNDS.items() if compound == number)]
    if (held := NUMBER_SIGNS.get(number)) is None:
        return forms
    around = [()] if held == number else [(), (held,)]
    return forms + [(*before, number, *after) for before, after in product(around, around)]
