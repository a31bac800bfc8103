"""The state machine alone, on made-up movements, with a recogniser that goes by where the hand is."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from signserve.captioning.open.captioner import OpenCaptioner
from signserve.captioning.open.signs import SignArcs
from signserve.captioning.writer import CaptionWriter
from signserve.keypoints.skeleton import KNUCKLES
from signserve.protocol import CaptionMessage, Pause, Unknown
from signserve.recognition.recogniser import Answer, WindowScore
from signserve.runtime.steps import Batched, run_steps
from signserve.schemas import Options
from tests.made_up import frame, signing


def purity(windows):
    """A window fits as well as it keeps to one of the two places."""
    low = np.array([(window.skeletons[:, KNUCKLES[1], 1] > 0).mean() for window in windows])
    return 0.7 - 2 * np.minimum(low, 1 - low)


def events(frames, confidence=0.8, sure=0.9, fit=purity, rate_share=1, non_sign_prob=None, tagged=1, for_clips=0):
    """Each event, with the time of the frame that caused it. With `non_sign_prob`, the model knows non-signs."""

    def answer(sign, *_, is_provisional=False):
        gloss = "tap" if np.nanmedian(sign.skeletons[:, KNUCKLES[1], 1]) > 0 else "wave"
        confidences = np.array([confidence(sign) if callable(confidence) else confidence])
        return Answer([(gloss,)], confidences, 1, non_sign_prob or 0, is_provisional)

    def window_scores(windows):
        return [
            WindowScore(score, -1, -1, partial(answer, each, is_provisional=True))
            for score, each in zip(fit(windows), windows, strict=True)
        ]

    def recognise(calls):
        return [replace(answer(sign), exit_layer=4) for sign, _, _ in calls]

    fits = fit and Batched("fit", lambda items: [window_scores(windows) for windows, _ in items])
    scorer = SimpleNamespace(
        calibration=SimpleNamespace(
            stream_min_confidence=0.3,
            min_confidence_inside=0.1,
            clip_min_confidence=for_clips,
            early_final_confidence=sure,
        ),
        knows_non_signs=non_sign_prob is not None,
    )
    model = SimpleNamespace(recognise=Batched("recognise", recognise), score_windows=fits, can_be_taught=bool(fit))
    tags = SimpleNamespace(
        push=lambda frame: iter(()), signing=lambda _, end: tagged(end) if callable(tagged) else tagged
    )
    captioner = OpenCaptioner(tags, SignArcs(model, scorer, tags, Options()), None)
    write = CaptionWriter()
    return [(each.t_ms, event) for each in frames for event in write(run_steps(captioner.push(each, rate_share)))]


def finals(found):
    return [(t_ms, event) for t_ms, event in found if isinstance(event, CaptionMessage) and event.type == "final"]


def glosses(frames, **options):
    return [event.gloss for _, event in finals(events(frames, **options))]


@pytest.mark.parametrize("fps", [10, 15, 30, 60])
def test_lowering_the_hands_ends_a_sign(fps):
    found = events(signing(("rest", 500), ("wave", 1200), ("rest", 600), fps=fps))
    ((t_ms, final),) = finals(found)
    assert (final.index, final.start_ms, final.end_ms) == (0, pytest.approx(500, abs=70), pytest.approx(1700, abs=100))
    assert t_ms - final.end_ms <= 250
    assert found[0][1].type == "partial" and found[-1][1] == Pause()


@pytest.mark.parametrize("between", [("rest", 400), ("hold", 1200)])
@pytest.mark.parametrize("confidence", [0.8, 1.0])
def test_the_same_sign_twice_gives_two_captions(between, confidence):
    found = finals(events(signing(("wave", 1200), between, ("wave", 1200), ("rest", 500)), confidence))
    assert [(event.index, event.gloss) for _, event in found] == [(0, "wave"), (1, "wave")]


def test_lowering_the_hands_after_a_hold_is_no_sign():
    frames = signing(("wave", 1000), ("hold", 1500))
    frames += [frame(2500 + 33 * n, (-0.6, -0.5 + 0.06 * n)) for n in range(45)]
    assert glosses(frames) == ["wave"]


def test_a_level_sign_after_a_hold_is_not_taken_for_lowering_the_hands():
    frames = signing(("wave", 1000), ("hold", 1200), ("wave", 1000))
    frames += [frame(3200 + 33 * n, (-0.6, -0.5 + 0.25 * n)) for n in range(15)]
    assert glosses(frames) == ["wave", "wave"]


def test_rest_is_silent_even_with_hands_in_view_and_jitter():
    rng = np.random.default_rng(0)
    frames = [frame(66 * n, place) for place in (None, (-0.3, 0.5)) for n in range(100)]
    shaky = [replace(f, t_ms=66.0 * n, points=f.points + rng.normal(0, 0.001, (75, 4))) for n, f in enumerate(frames)]
    assert events(shaky) == []


def test_a_sure_sign_is_captioned_before_the_hands_drop_and_only_once():
    frames = signing(("wave", 2500), ("rest", 500))
    ((early_ms, _),), ((late_ms, _),) = finals(events(frames, 1.0)), finals(events(frames, 1.0, sure=np.inf))
    assert early_ms < 1500 and late_ms > 2500


def test_a_sure_sign_that_follows_another_with_no_pause_comes_no_sooner_for_being_sure():
    frames = signing(("wave", 2000), ("circle", 200), ("tap", 2000), ("rest", 500))
    (first_ms, _), (second_ms, _) = finals(events(frames, 1.0))
    assert first_ms < 2000 and second_ms == finals(events(frames, 1.0, sure=np.inf))[1][0]


@pytest.mark.parametrize("confidence", [0.8, 1.0])
def test_signs_with_no_pause_are_told_apart_however_long_they_go_on(confidence):
    found = finals(events(signing(*[("wave", 1200), ("tap", 1000)] * 6, ("rest", 500)), confidence))
    assert [event.gloss for _, event in found] == ["wave", "tap"] * 6
    starts = [2200 * (n // 2) + 1200 * (n % 2) for n in range(12)]
    assert [event.start_ms for _, event in found] == pytest.approx(starts, abs=190)


def test_partials_come_from_the_first_layer_and_a_doubtful_final_from_them_all():
    captions = [
        event for _, event in events(signing(("wave", 1500), ("rest", 500))) if isinstance(event, CaptionMessage)
    ]
    assert {(caption.type, caption.exit_layer) for caption in captions} == {("partial", 1), ("final", 4)}


def test_a_partial_that_comes_to_nothing_is_withdrawn():
    found = events(signing(("wave", 1500), ("rest", 500)), lambda sign: 0.8 if sign.end_ms < 800 else 0.1)
    first, *_, withdrawn = [event for _, event in found if isinstance(event, CaptionMessage)]
    assert first.gloss == "wave" and withdrawn.gloss is None and not finals(found)


def test_a_gap_in_the_frames_ends_a_sign():
    assert glosses(signing(("wave", 1000)) + signing(("tap", 1000), ("rest", 400), start_ms=3.6e6)) == ["wave", "tap"]


def test_without_a_fit_endless_movement_is_cut_into_bounded_pieces():
    found = finals(events(signing(*[("wave", 1000)] * 16), fit=None))
    assert len(found) == 3 and all(event.end_ms - event.start_ms < 5100 for _, event in found)


def test_a_busy_server_looks_less_often_and_finds_the_same_signs():
    frames = signing(("wave", 1200), ("tap", 1000), ("rest", 500), fps=10)
    assert glosses(frames, rate_share=0.5) == glosses(frames) == ["wave", "tap"]
    assert len(events(frames, rate_share=0.5)) < len(events(frames))


def held(start_ms, length_ms, place=(-0.6, -0.5)):
    return [frame(start_ms + t_ms, place) for t_ms in range(0, length_ms, 66)]


def test_a_held_shape_gets_one_caption_however_it_drifts_and_another_when_it_comes_up_again():
    drifting = [*held(300, 1500), *held(1800, 1500, (-0.52, -0.5)), *held(3300, 1500, (-0.6, -0.42))]
    frames = [*signing(("rest", 300)), *drifting, *signing(("rest", 400), start_ms=4800)]
    assert glosses(frames, non_sign_prob=0) == ["wave"]
    assert glosses(frames + held(5200, 1000), non_sign_prob=0) == ["wave", "wave"]


def unknowns(found):
    return [(event.start_ms, event.end_ms) for _, event in found if isinstance(event, Unknown)]


def test_a_sign_that_fits_nothing_is_unknown_once_and_in_its_place():
    frames = signing(("wave", 1200), ("tap", 1000), ("wave", 1200), ("tap", 1000), ("rest", 500))
    found = events(frames, lambda sign: 0.1 if np.nanmedian(sign.skeletons[:, KNUCKLES[1], 1]) > 0 else 0.8)
    assert unknowns(found) == [pytest.approx(span, abs=200) for span in ((1200, 2200), (3400, 4400))]  # a step
    said = [event for _, event in found if event.type != "partial"]
    assert [getattr(event, "index", None) for event in said] == [0, None, 1, None, None] and said[-1] == Pause()


def test_what_is_no_sign_is_not_even_unknown_unless_the_tagger_is_surer():
    frames = signing(("wave", 1200), ("rest", 500))
    assert len(unknowns(events(frames, 0.1, non_sign_prob=0))) == 1
    assert events(frames, 0.1, non_sign_prob=0.9, tagged=0.8) == []
    assert len(unknowns(events(frames, 0.1, non_sign_prob=0.9, tagged=0.99))) == 1


def test_gestures_are_not_even_scored():
    def fail(windows):
        raise AssertionError

    assert events(signing(("wave", 2500), ("rest", 500)), 1.0, fit=fail, tagged=0.01) == []


def test_a_sign_whose_start_was_taken_for_a_gesture_is_captioned_from_its_start():
    frames = signing(("rest", 300), ("wave", 1200), ("rest", 500))
    ((_, final),) = finals(events(frames, tagged=lambda end_ms: 0.01 if end_ms < 900 else 0.99))
    assert final.start_ms == pytest.approx(300, abs=70)


def test_gestures_end_an_utterance():
    found = events(signing(("wave", 1200), ("tap", 3000)), tagged=lambda end_ms: 0.99 if end_ms < 1200 else 0.01)
    assert [event.gloss for _, event in finals(found)] == ["wave"] and found[-1][1] == Pause() and found[-1][0] < 2000


def test_a_lone_sign_that_would_pass_as_a_clip_is_captioned():
    frames = signing(("wave", 1200), ("rest", 500))
    assert glosses(frames, confidence=0.25, for_clips=0.2) == ["wave"] and not glosses(frames, confidence=0.25)


@pytest.mark.parametrize(("before", "captioned"), [([0.8] * 5, True), ([0.8], False), ([0.8, 0.05] * 3 + [0.8], False)])
def test_a_doubtful_sign_is_captioned_only_after_a_run_of_confident_ones(before, captioned):
    confidences = [*before, 0.2]
    frames = signing(*[("wave", 1000), ("rest", 500)] * len(confidences))
    found = finals(events(frames, lambda sign: confidences[int((sign.start_ms + 200) // 1500)], non_sign_prob=0))
    assert (found[-1][1].confidence == 0.2) == captioned
