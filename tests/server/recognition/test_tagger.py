"""The shipped tagger on real people whom it never saw, alone and behind a stream."""

import io
from collections import Counter
from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest

from signserve.engine import Engine
from signserve.errors import SignserveError
from signserve.inputs.preparation import FramePreparer
from signserve.keypoints.formats.npz_file import write_npz
from signserve.keypoints.track import Track
from signserve.recognition.tagger import Tags
from signserve.runtime.steps import run_steps
from signserve.runtime.stopwatch import Stopwatch
from signserve.schemas import Options
from signserve.settings import Settings
from signserve_training.data.hands.corpus import read_folder, track_of
from signserve_training.evaluation.replay import final_captions, replay
from tests import made_up
from tests.spelled import spelling, usual_shapes


@pytest.fixture(scope="module")
def talk(data):
    return [track_of(clip) for clip in read_folder(data / "talking", None).non_signs if clip.split == "val"]


@pytest.fixture(scope="module")
def fluent(data):
    return [track_of(clip) for clip in read_folder(data / "signing", None).signing if clip.split == "val"][:12]


def tagged(engine, frames):
    tags = Tags(engine.reader.tagger())
    for frame in frames:
        run_steps(tags.push(frame))
    span = frames[0].t_ms - 1, frames[-1].t_ms
    return tags.signing(*span), tags.spelling(*span)


def test_it_tells_talk_signing_and_spelling_apart(engine, data, talk, fluent):
    talking, signing = (np.mean([tagged(engine, each.frames()) for each in some], 0) for some in (talk, fluent))
    assert talking[0] < 0.55 and signing[0] > 0.9 and signing[1] < 0.1
    assert tagged(engine, spelling(usual_shapes(data), "WILFRED"))[1] > 0.7


def test_talk_gets_far_fewer_answers_than_with_the_tagger_off(engine, talk):
    def answers(chosen):
        pipelines = ((chosen.pipeline(Options(vocabulary="everyday")).run(), track) for track in talk)
        return Counter(message.type for each in pipelines for _, message in replay(*each))

    on, off = answers(engine), answers(Engine(Settings(device="cpu", tagger="off")))
    assert on["final"] <= min(off["final"], 3) and on["unknown"] < 0.5 * off["unknown"]


def test_signing_that_cannot_be_read_is_answered_promptly(engine, fluent):
    waits = []
    for track in fluent:
        said = replay(engine.pipeline(Options(vocabulary="wlasl100")).run(), track)
        unknown = [(t_ms, each) for t_ms, each in said if each.type == "unknown"]
        assert all(each.alternatives for _, each in unknown)
        waits += [t_ms - each.end_ms for t_ms, each in unknown]
    assert len(waits) > 2 * len(fluent) and np.median(waits) < 1200 and np.quantile(waits, 0.9) < 1700


def test_a_clip_that_predict_names_gets_that_caption(engine, data):
    clips = [clip for clip in read_folder(data / "wlasl_extra", None).clips if clip.split == "val"][::2]
    options, agreed = Options(vocabulary="everyday"), []
    for track in map(track_of, clips):
        if gloss := engine.predict(io.BytesIO(write_npz(track)), options).run().gloss:
            agreed.append(gloss in [each.gloss for each in final_captions(engine.pipeline(options).run(), track)])
    assert len(agreed) > 25 and fmean(agreed) > 0.9


def test_a_speaker_does_not_take_the_turn_from_someone_who_signs(engine, talk, fluent):
    def beside(frame, n, shift):
        points = frame.points.copy()
        points[:, 0] = points[:, 0] * frame.width / frame.height / 4 + shift
        return replace(frame, t_ms=n * 1000 / 15, points=points, width=4000, height=1000)

    def share(tagger):
        kept = []
        for speaker, signer in zip(talk, [each for each in fluent if len(each.t_ms) > 60], strict=False):
            prepare = FramePreparer(Options(), tagger=lambda: tagger)
            for n, pair in enumerate(zip(speaker.frames(), signer.frames(), strict=False)):
                chosen = run_steps(prepare([beside(pair[0], n, 0), beside(pair[1], n, 0.5)], Stopwatch()))
                kept += [chosen.points[11, 0] > 0.5] * (n >= 22)
        return fmean(kept)

    assert share(engine.reader.tagger()) > max(0.85, share(None))


def test_with_no_body_nothing_is_ruled_out(engine, data):
    assert tagged(engine, spelling(usual_shapes(data), "LEO", body=False)) == (1, 1)
    assert tagged(engine, Track.of(made_up.signing(("rest", 500))).frames()) == (1, 1)


@pytest.mark.parametrize(
    ("settings", "advice"), [({"tagger": "asl"}, "is no tagger"), ({"model": ["asl-tagger"]}, "with --tagger")]
)
def test_a_bundle_in_the_wrong_place_is_explained(settings, advice):
    with pytest.raises(SignserveError, match=advice):
        Engine(Settings(device="cpu", **settings)).load()
