"""The search for a word, on made-up answers of a speller."""

import numpy as np
import pytest

from signserve.captioning.spelling.search import WordSearch
from signserve.captioning.spelling.word import SpellerFrame
from signserve.recognition.alphabet import BLANK, CLASSES, DIGITS, LETTERS, REPEAT, SYMBOLS, class_bias
from signserve.runtime.steps import run_steps

CLASS_OF = {**{symbol: n for n, symbol in enumerate(SYMBOLS)}, "+": REPEAT, "_": BLANK}


@pytest.fixture
def read(engine):
    """A hold is a class or their probabilities, its frames, and perhaps the frames of change after it."""

    def read(*holds, characters=LETTERS, is_paired=False):
        search = WordSearch(engine.models.speller, characters)
        for shown, count, *gap in holds:
            for each in [shown] * count + ["_"] * (gap[0] if gap else 2):
                probs = np.full(CLASSES, 0.0006)
                for name, prob in ({each: 0.98} if isinstance(each, str) else each).items():
                    probs[CLASS_OF[name]] = prob
                log_probs = np.log(probs) + class_bias(characters)
                search.push(SpellerFrame(len(search.frames) * 1000 / 15, log_probs, 1, is_paired))
        return run_steps(search.finish())

    return read


@pytest.mark.parametrize(
    ("holds", "text"),
    [
        ([("A", 5), ("A", 5)], "A"),
        ([("A", 5, 0), ("+", 3, 0), ("A", 5)], "AA"),
        ([({"M": 0.6, "N": 0.4}, 5, 0), ({"M": 0.45, "N": 0.55}, 5, 0), ({"M": 0.7, "N": 0.3}, 5)], "M"),
        ([("M", 5), ("N", 5)], "MN"),
        ([("A", 10), ("L", 1), ("D", 10)], "AD"),
        ([("A", 1), ("L", 1), ("D", 1)], "ALD"),
        ([("I", 3), ("N", 3), ("K", 60)], "INK"),
        ([("J", 10), ("E", 2), ("F", 2)], "JEF"),
        ([("Z", 12), ("E", 2)], "ZE"),
        ([("Q", 4), ("X", 4), ("Z", 4), ("V", 4)], "QXZV"),
    ],
)
def test_holds_become_letters(read, holds, text):
    assert read(*holds).text == text


def test_the_alternatives_have_a_letter_changed_fewer_or_more(read):
    assert list(read(("S", 6), ("A", 6), ({"M": 0.6, "N": 0.38}, 20)).readings)[:2] in (["SAM", "SAN"], ["SAN", "SAM"])
    assert list(read(("P", 3), ("T", 7), ("A", 7), ("P", 7)).readings)[:2] == ["PTAP", "TAP"]
    assert list(read(("I", 7), ({"N": 0.3, "_": 0.68}, 6), ("K", 7)).readings)[:2] == ["IK", "INK"]


def test_letter_pairs_decide_a_tie_and_never_overrule_a_clear_letter(read):
    assert read(("C", 5), ({"H": 0.49, "G": 0.49}, 5), ("A", 5)).text == "CHA"
    assert read(("C", 5), ({"H": 0.03, "G": 0.95}, 5), ("A", 5)).text == "CGA"


def test_two_level_hands_halve_the_confidence(read):
    alone, paired = (read(("0", 8), characters=DIGITS, is_paired=each).readings["0"] for each in (False, True))
    assert alone > 0.9 and paired == pytest.approx(alone / 2)


@pytest.mark.parametrize(
    ("holds", "text"),
    [
        ([("3", 4, 0), ("13", 9, 0), ("3", 6)], "13"),
        ([("20", 2), ("4", 15)], "24"),
        ([("10", 4), ("7", 8)], "17"),
        ([("2", 4, 0), ("+", 3, 0), ("2", 5)], "22"),
        ([("3", 4), ("0", 9)], "30"),
        ([("10", 9), ("3", 4), ("0", 9)], "1030"),
    ],
)
def test_holds_become_numbers(read, holds, text):
    assert read(*holds, characters=DIGITS).text == text
