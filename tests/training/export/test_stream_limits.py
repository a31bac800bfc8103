from dataclasses import replace

import numpy as np
import pytest

from signserve_training.export.signs.stream_limits import StreamTrial

NONE = np.zeros(0)
# A hundred clips, whose right captions are spread evenly from 0.6 up, and ten minutes of talk with no caption.
GOOD = StreamTrial(np.linspace(0.6005, 0.9965, 100), np.zeros(100), NONE, 0, NONE, 10)


def fitted(**changes):
    trial = replace(GOOD, **changes)
    usual, _ = trial.thresholds()
    return usual, " ".join(trial.notes(usual))


def test_the_lowest_threshold_that_keeps_to_the_limits_needs_no_note():
    assert fitted() == (0.5, "")
    assert fitted(false=np.full(11, 0.655)) == (0.66, "")
    assert fitted(wrong=np.repeat([0.705, 0], [16, 84])) == (0.71, "")
    assert fitted(outside=np.repeat([0.555, 0], [4, 96]), outside_per_inside=2) == (0.56, "")


def test_a_limit_is_kept_by_a_standard_error():
    assert fitted(false=np.full(7, 0.655)) == (0.5, "") and fitted(false=np.full(8, 0.655)) == (0.66, "")
    assert fitted(wrong=np.repeat([0.705, 0], [12, 88])) == (0.71, "")
    assert fitted(wrong=np.repeat([0.705, 0], [120, 880])) == (0.5, "")


@pytest.mark.parametrize(
    ("changes", "limit"), [({"minutes": 0}, "while nobody signs"), ({"outside_per_inside": 1}, "for 100 inside")]
)
def test_a_limit_that_was_not_measured_is_given_a_margin(changes, limit):
    threshold, note = fitted(**changes)
    assert threshold == 0.68 and f"{limit} was not measured" in note and "captions 80% of" in note
    assert replace(GOOD, **changes).thresholds()[1] == 0.5  # a stream that keeps to the vocabulary has neither


@pytest.mark.parametrize("surest", [0.975, 0.999])
def test_limits_that_only_silence_would_meet_leave_half_of_the_right_captions(surest):
    threshold, note = fitted(false=np.linspace(surest, 0.5, 1000))
    assert threshold == 0.8 and "captions 50% of" in note
    count = (np.linspace(surest, 0.5, 1000) >= 0.8).sum()
    assert f"nobody signs was not met: it gives up to {(count + count**0.5) / 10:.1f}." in note


def test_no_right_caption_is_given_up_for_a_limit_that_comes_no_nearer():
    threshold, note = fitted(wrong=np.repeat([0.999, 0], [20, 80]))
    assert threshold == 0.5 and "15 wrong captions for 100 signs was not met: it gives up to 24.5." in note


def test_a_model_that_is_never_sure_is_said_to_caption_nothing():
    threshold, note = fitted(right=np.full(100, 0.3))
    assert threshold == 0.5 and "captions 0% of" in note
