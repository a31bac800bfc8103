from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from signserve.bundles.bundle import open_bundle
from signserve.captioning.pipeline import CaptionPipeline
from signserve.protocol import Guess
from signserve.recognition.sentence_model import SentenceModel
from signserve.runtime.scheduler import Scheduler
from signserve.runtime.steps import run_steps
from signserve.runtime.stopwatch import Stopwatch
from signserve.schemas import Options
from signserve_training.evaluation.replay import replay
from tests.server.runtime.test_scheduler import together
from tests.stored.made_up_data import KINDS, sentence


@pytest.fixture(scope="module")
def model():
    return SentenceModel(open_bundle(Path(__file__).parents[2] / "stored/version1/sentence-bundle"))


def finals(model, signed, vocabulary=KINDS):
    pipeline, events = CaptionPipeline(Options(), model, model.scorer(vocabulary)), []
    for frame in sentence(signed).frames():
        events += yield from pipeline.push([frame], Stopwatch())
    events += yield from pipeline.flush(Stopwatch())
    return [(event.gloss, event.confidence) for event in events if event.type == "final"]


def test_a_sign_outside_the_vocabulary_is_not_given_to_one_inside(model):
    assert model.manifest.glosses == ["circle", "tap", "wave"]
    sure_of_tap = np.log([2e-4, 0.9996, 1e-5, 9e-5, 1e-4])  # the last two are any other sign, and the blank
    assert model.scorer(["circle"]).answer(sure_of_tap, 1) is None
    assert model.scorer(["circle", "tap"]).answer(sure_of_tap, 1).best(1) == [Guess(gloss="tap", confidence=0.9996)]
    for kind in KINDS:
        assert [gloss for gloss, _ in run_steps(finals(model, KINDS, [kind]))] == [kind]


def test_a_sign_outside_the_vocabulary_is_unknown(model):
    pipeline = CaptionPipeline(Options(), model, model.scorer(["tap"]))
    unknown, _, final, _ = (message for _, message in replay(pipeline, sentence(["wave", "tap"])))
    assert (unknown.type, final.gloss, final.index) == ("unknown", "tap", 0) and unknown.end_ms <= final.start_ms


def test_streams_batched_together_get_what_each_gets_alone(model):
    sentences, sizes = [KINDS, KINDS[::-1], KINDS[:1]], []
    with closing(Scheduler(1, 60, lambda _, size: sizes.append(size))) as scheduler:
        batched = [each.result(60) for each in together(scheduler, [(finals(model, s), True) for s in sentences])]
    for signed, found in zip(sentences, batched, strict=True):
        assert found == [(gloss, pytest.approx(p, abs=1e-3)) for gloss, p in run_steps(finals(model, signed))]
    assert max(sizes) == 3
