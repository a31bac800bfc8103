"""The shipped speller on a stream, alone and among signs."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signserve.keypoints.track import PARTS, Track, unmirror
from signserve.protocol import CaptionMessage, Pause, Unknown
from signserve.recognition.alphabet import LETTERS
from signserve.runtime.steps import run_steps
from signserve.runtime.stopwatch import Stopwatch
from signserve.schemas import Options
from signserve_training.data.hands.corpus import read_folder, track_of
from signserve_training.evaluation.replay import final_captions
from tests import made_up
from tests.spelled import one_after_another, spelling, usual_shapes

REST = made_up.signing(("rest", 1000), fps=15)


@pytest.fixture(scope="module")
def shapes(data):
    return usual_shapes(data)


@pytest.fixture(scope="module")
def family(engine, clip):
    with clip.open("rb") as file:
        return engine.reader.read(file).frames()


def play(engine, frames, calls=None, **options):
    def counted(steps):
        result = None
        while True:
            try:
                call = steps.send(result)
            except StopIteration as done:
                return done.value
            if call and calls is not None:
                calls[call[0].name] += 1
            result = yield call

    pipeline = engine.pipeline(Options(**{"spelling": "only", "vocabulary": "everyday", **options})).run()
    events = [event for frame in frames for event in run_steps(counted(pipeline.push([frame], Stopwatch()))) or ()]
    return events + run_steps(counted(pipeline.flush(Stopwatch())))


def captions(events, kind="final"):
    return [event for event in events if isinstance(event, CaptionMessage) and event.type == kind]


def glosses(events, kind="final"):
    return [caption.gloss for caption in captions(events, kind)]


@pytest.mark.parametrize(("pace", "fps"), [(0.8, 15), (2, 15), (4, 15), (2, 30), (2, 8)])
def test_a_name_is_read_at_any_pace_and_frame_rate(engine, shapes, pace, fps):
    assert glosses(play(engine, spelling(shapes, "WILFRED", pace=pace, fps=fps, body=False))) == ["WILFRED"]


def test_partials_grow_letter_by_letter_and_words_end_when_the_hand_drops(engine, shapes):
    events = play(engine, spelling(shapes, "BILLY FOX "))
    assert glosses(events, "partial") == ["B", "BI", "BIL", "BILL", "BILLY", "F", "FO", "FOX"]
    assert [(final.index, final.gloss) for final in captions(events)] == [(0, "BILLY"), (1, "FOX")]
    assert captions(events)[0].end_ms == pytest.approx(2300, abs=200) and isinstance(events[-1], Pause)


def test_either_hand_spells(engine, shapes):
    left_handed = [replace(frame, points=unmirror(frame.points)) for frame in spelling(shapes, "WILFRED")]
    assert glosses(play(engine, left_handed)) == ["WILFRED"]


def test_a_letter_that_stays_up_ends_its_word_once(engine, shapes):
    word = spelling(shapes, "LEO")
    pipeline_events = play(engine, one_after_another(word, word[-1:] * 150, spelling(shapes, "WILD")))
    assert glosses(pipeline_events) == ["LEO", "WILD"]


def test_digits_are_read_in_their_own_mode_alone(engine, data):
    frames = spelling(usual_shapes(data, "ankara"), "20945")
    assert glosses(play(engine, frames, spelling="digits")) == ["20945"]
    assert set("".join(glosses(play(engine, frames)))) <= set(LETTERS)


def test_a_doubtful_word_is_unknown_if_a_threshold_is_asked_for(engine, shapes):
    events = play(engine, spelling(shapes, "LEO"), min_confidence=1)
    assert not captions(events) and glosses(events, "partial")[-1] is None
    assert [event for event in events if isinstance(event, Unknown)]


@pytest.mark.parametrize("mode", ["only", "auto"])
def test_it_costs_nothing_while_no_hand_is_up(engine, mode):
    calls = Counter()
    in_the_lap = [made_up.frame(n * 66, made_up.LAP) for n in range(30)]
    assert not play(engine, one_after_another(REST, in_the_lap), calls, spelling=mode) and not calls


@pytest.mark.parametrize("mode", ["only", "digits"])
def test_spelling_alone_runs_no_network_but_the_speller(engine, shapes, mode):
    calls = Counter()
    play(engine, spelling(shapes, "LEO"), calls, spelling=mode)
    assert set(calls) == {"speller_front", "speller_layer"}


def test_among_signs_the_speller_seldom_runs(engine, family):
    calls = Counter()
    assert glosses(play(engine, family, calls, spelling="auto")) == ["family"]
    assert calls["speller_front"] < calls["tagger_front"] / 2


def test_early_exits_spare_most_of_the_last_layer(engine, shapes):
    early, whole = Counter(), Counter()
    frames = spelling(shapes, "WILFRED")
    assert glosses(play(engine, frames, early)) == glosses(play(engine, frames, whole, early_exit="off"))
    assert (
        whole["speller_layer"] == 2 * whole["speller_front"] and early["speller_layer"] < 0.8 * whole["speller_layer"]
    )


def test_a_batch_of_streams_gives_each_its_own_answer(engine, shapes):
    speller = engine.models.speller
    words = [[f.points[PARTS["right_hand"], :2] for f in spelling(shapes, word)] for word in ("LEO", "IDA")]

    def read(hands):
        stream, outputs = speller.stream(LETTERS, early_exit=False), []
        for hand in hands:
            outputs += yield from stream.push(hand)
        return np.array([np.exp(output.log_probs) for output in outputs])

    together, results = [read(hands) for hands in words], [None, None]
    with pytest.raises(StopIteration) as done:
        while True:
            calls = [steps.send(result) for steps, result in zip(together[::-1], results[::-1], strict=True)][::-1]
            results = calls[0][0].run([item for _, item in calls])
    np.testing.assert_allclose(done.value.value, run_steps(read(words[1])), atol=1e-4)


def test_among_signs_each_stretch_has_one_caption(engine, shapes, family):
    events = play(
        engine, one_after_another(family, REST, spelling(shapes, "WILFRED", pace=1), REST, family), spelling="auto"
    )
    finals = captions(events)
    assert [(f.index, f.gloss, f.alternatives[0].spelled) for f in finals] == [
        (0, "family", False),
        (1, "WILFRED", True),
        (2, "family", False),
    ]
    assert finals[0].end_ms <= finals[1].start_ms < finals[1].end_ms <= finals[2].start_ms
    assert {"WIL", "WILF", "WILFR"} <= set(glosses(events, "partial"))
    assert not [event for event in events if isinstance(event, Unknown)]


def test_signs_are_captioned_as_without_spelling(engine, videos):
    for gloss in ("yes", "no", "blue", "who", "yellow", "apple"):
        for path in videos["val"][gloss]:
            with path.open("rb") as file:
                frames = engine.reader.read(file).frames()
            assert captions(play(engine, frames, spelling="auto")) == captions(play(engine, frames, spelling="off"))


@settings(max_examples=25)
@given(st.lists(st.sampled_from(["LEO", "AB", "Y", " ", "wave", "tap", "gap"]), min_size=1, max_size=6))
def test_any_mix_gives_ordered_captions_and_leaves_no_partial(engine, shapes, parts):
    frames = []
    for part in parts:
        start_ms = (frames[-1].t_ms if frames else 0) + (5000 if part == "gap" else 66)
        if part.islower():
            frames += made_up.signing(("rest" if part == "gap" else part, 900), fps=15, start_ms=start_ms)
        else:
            frames += spelling(shapes, part, start_ms=start_ms)
    for mode in ("auto", "only"):
        events = play(engine, frames, spelling=mode, min_confidence=0)
        finals, shown = captions(events), [event for event in events if isinstance(event, CaptionMessage)]
        assert [final.index for final in finals] == list(range(len(finals)))
        times = [t_ms for final in finals for t_ms in (final.start_ms, final.end_ms)]
        assert np.all(np.diff(times) > -1e-6)
        assert not shown or shown[-1].type == "final" or shown[-1].gloss is None


def test_after_a_flush_a_stream_is_as_strict_as_a_new_one(engine, family, data):
    def said(pipeline, frames, start_ms):
        later = Track.of(replace(frame, t_ms=start_ms + frame.t_ms) for frame in frames)
        return [caption.gloss for caption in final_captions(pipeline, later)]

    for clip in read_folder(data / "phones", None).clips[:30]:
        used, new = (engine.pipeline(Options(vocabulary="everyday")).run() for _ in range(2))
        assert [said(used, family, 10_000 * n) for n in range(3)] == [["family"]] * 3
        assert said(used, track_of(clip).frames(), 30_000) == said(new, track_of(clip).frames(), 30_000)
