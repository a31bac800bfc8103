import numpy as np
import pytest

from signserve.bundles.manifest import Calibration, NonSigns, Teaching
from signserve.errors import SignserveError
from signserve.recognition.recogniser import Answer
from signserve.recognition.scorer import EmbeddedExample, Scorer

EAST, NORTH = np.eye(2, dtype=np.float32)


@pytest.fixture
def manifest(model):
    """Three glosses, the first with two variants, and one more class that is only there to be declined."""
    return model.manifest.model_copy(
        update={
            "glosses": ["a", "b", "c"],
            "signs": [[0], [1], [2]],
            "priors": [],
            "classes": [0, 0, 1, 2, None],
            "non_sign_classes": 0,
            "scale": 1.0,
            "temperatures": [1.0],
            "outside_weight": 0.1,
            "calibration": [Calibration(size=1)],
            "teaching": Teaching(same_sign=0.5),
        }
    )


def confidences(scorer, odds, embedding=EAST):
    return scorer.confidences(np.log(np.float32([odds])), embedding[None])[0][0].tolist()


def test_variants_add_up_and_outside_signs_keep_a_little_say(manifest):
    # b has 4 and a has 1 + 2; outside are 20 and 10, at a tenth.
    assert confidences(Scorer(manifest, ["b", "a", "gone"]), [1, 2, 4, 20, 10]) == pytest.approx([0.4, 0.3])


def test_taught_and_trained_signs_share_one_scale(manifest):
    scorer = Scorer(manifest, ["b"], [EmbeddedExample("mine", NORTH, np.array([], int))])
    assert scorer.words == [("b",), ("mine",)]
    assert confidences(scorer, [1, 1, 3, 4, 4]) == pytest.approx([0.6, 0.2])  # a cosine of 0 has odds of 1


def test_a_trained_sign_taught_under_a_new_name_does_not_count_against_it(manifest):
    scorer = Scorer(manifest, [], [EmbeddedExample("mine", NORTH, np.array([3]))])
    assert confidences(scorer, [1, 1, 1, 1000, 7]) == pytest.approx([0.5])


def test_calibration_moves_the_best_signs_odds_and_the_rest_make_room(manifest):
    shifted = manifest.model_copy(update={"calibration": [Calibration(size=1, shift=np.log(6))]})
    assert confidences(Scorer(shifted, ["b", "a"]), [1, 2, 4, 20, 10]) == pytest.approx([0.8, 0.1])  # 2:3 becomes 4:1


def test_calibration_raises_nothing_when_a_sign_outside_is_likelier_than_not(manifest):
    shifted = Scorer(manifest.model_copy(update={"calibration": [Calibration(size=1, shift=np.log(4))]}), ["b"])
    assert confidences(shifted, [30, 30, 2, 10, 10]) == pytest.approx([0.2])  # a's two variants have 0.6
    assert confidences(shifted, [20, 20, 2, 30, 10]) == pytest.approx([0.2])  # they fit 20 times as well
    assert confidences(shifted, [13, 13, 2, 28, 26]) == pytest.approx([0.5])


def test_a_hotword_is_favoured_and_rules_out_no_other(manifest):
    favouring = Scorer(manifest, ["a", "b"]).favouring([1])
    assert confidences(favouring, [2, 2, 1, 5, 5]) == pytest.approx([0.4, 0.5])


def test_an_empty_vocabulary_says_what_to_do(manifest):
    with pytest.raises(SignserveError, match="Teach"):
        Scorer(manifest, [])


def test_calibration_lies_between_the_fitted_sizes(manifest):
    fitted = manifest.model_copy(update={"calibration": [Calibration(size=10), Calibration(size=1000, slope=2)]})
    assert [fitted.calibration_for(n).slope for n in (2, 100, 5000)] == pytest.approx([1, 1.5, 2])


@pytest.fixture
def synonyms(manifest):
    """The signs mother or mom, mom alone, and salute, which is ten times rarer. The last class is a non-sign."""
    glosses = ["mom", "mother", "salute"]
    return manifest.model_copy(
        update={
            "glosses": glosses,
            "signs": [[1, 0], [0], [2]],
            "priors": [1, 1, 0.1],
            "classes": [0, 0, 1, 2, None],
            "non_sign_classes": 1,
            "non_signs": NonSigns(floor=0, slope=1),
        }
    )


def guesses(scorer, odds):
    answer = Answer(scorer.words, np.array(confidences(scorer, odds)), 1)
    return [(guess.gloss, guess.also, pytest.approx(guess.confidence, abs=1e-3)) for guess in answer.best(5)]


def test_a_sign_is_shown_by_its_commonest_word_in_the_vocabulary(synonyms):
    odds = [3, 3, 2, 10, 1]
    assert guesses(Scorer(synonyms, synonyms.glosses), odds) == [
        ("mother", ["mom"], 0.6),
        ("mom", [], 0.2),
        ("salute", [], 0.1),
    ]
    assert guesses(Scorer(synonyms, ["mom"]), odds) == [("mom", [], 8 / 9.1)]


def test_a_rare_word_that_was_chosen_is_as_likely_as_a_common_one(synonyms):
    assert guesses(Scorer(synonyms, ["mother", "salute"]), [1, 1, 10, 6, 1]) == [
        ("salute", [], 0.6),
        ("mother", [], 0.2),
    ]


def test_a_taught_word_keeps_its_own_text_and_no_gloss_is_listed_twice(synonyms):
    taught = [EmbeddedExample(gloss, NORTH, np.array([], int)) for gloss in ("mother", "mom")]
    assert Scorer(synonyms, ["mother", "mom"], taught).words == [("mother", "mom"), ("mom",)]
    answer = Answer([("a", "b"), ("a",), ("c",)], np.array([0.2, 0.5, 0.1]), 1)
    assert [(guess.gloss, guess.also) for guess in answer.best(2)] == [("a", []), ("c", [])]


def test_a_sign_from_outside_is_still_a_sign(synonyms):
    scorer, outside, talking = (
        Scorer(synonyms, ["salute"]),
        np.log([[50, 49, 1e-9, 1e-9, 1]]),
        np.log([[1, 1, 1, 10, 96]]),
    )
    assert [scorer.both_probs(each, EAST[None])[1][0] for each in (outside, talking)] == pytest.approx([0.01, 0.96])
