import numpy as np
import pytest

from signserve.captioning.spelling.word import CharacterRun, best_words, characters_of
from signserve.recognition.alphabet import CHARACTERS


def run(probs, frames=5, gap=2, repeat=0.0):
    total = np.zeros(len(CHARACTERS))
    for character, prob in ({probs: 1} if isinstance(probs, str) else probs).items():
        total[CHARACTERS.index(character)] = prob * frames
    return CharacterRun(total, frames, 0, 0, 1, gap, repeat)


@pytest.mark.parametrize(
    ("runs", "word"),
    [
        ([run("A"), run("A")], "A"),
        ([run("A"), run("A", repeat=2)], "AA"),
        ([run("Z", 9), run("Z", 9, gap=3)], "ZZ"),
        ([run("Z", 9), run("Z", 2, gap=3)], "Z"),
        ([run({"M": 0.6, "N": 0.4}), run({"M": 0.45, "N": 0.55}, gap=0), run({"M": 0.7, "N": 0.3}, gap=0)], "M"),
        ([run("M"), run("N", gap=0)], "MN"),
        ([run("A", 10), run("L", 1), run("D", 10)], "AD"),
        ([run("A", 1), run("L", 1), run("D", 1)], "ALD"),
        ([run("I", 3), run("N", 3), run("K", 60)], "INK"),
        ([run("J", 10), run("E", 2), run("F", 2)], "JEF"),
        ([run("T", 2), run({"A": 0.25, "S": 0.2, "N": 0.2, "M": 0.2}, 1), run("D", 2)], "TAD"),
        ([run({"A": 0.4})], "A"),
    ],
)
def test_runs_become_characters(runs, word):
    assert "".join(each.character for each in characters_of(runs)) == word


def test_the_alternatives_differ_where_the_speller_was_least_sure():
    guesses = best_words([run({"S": 0.9, "A": 0.1}), run("A"), run({"M": 0.6, "N": 0.4})], 5)
    assert [(guess.gloss, guess.confidence) for guess in guesses] == [("SAM", 0.54), ("SAN", 0.36), ("AAM", 0.06)]
    assert all(guess.spelled for guess in guesses) and len(best_words([run({"M": 0.6, "N": 0.4})], 1)) == 1
