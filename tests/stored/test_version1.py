"""What users stored with an earlier release must open in this one. Never regenerate the files in `version1/`."""

import shutil
from pathlib import Path

import pytest

from signserve.keypoints.sign import find_sign
from signserve.recognition.bundle import open_bundle
from signserve.recognition.recogniser import Recogniser
from signserve.recognition.scorer import Scorer
from signserve.runtime.network import CPU
from signserve.service.catalogue import Catalogue
from signserve.service.settings import Settings
from signserve_training.checkpoint import load_checkpoint
from tests import made_up

STORED = Path(__file__).parent / "version1"


def best(model, scorer, kind):
    return model.recognise(model.prepare([find_sign(made_up.track(kind))]), scorer, "off")[0].best(1)[0]


def test_a_bundle_gives_the_answer_that_it_gave():
    model = Recogniser(open_bundle(STORED / "bundle"))
    assert best(model, Scorer(model.manifest, model.manifest.glosses), "circle") == (
        "circle",
        pytest.approx(0.9997, abs=2e-4),
    )


def test_a_vocabulary_opens_whole(tmp_path):
    shutil.copytree(STORED / "vocabularies", tmp_path / "vocabularies")
    catalogue = Catalogue(Settings(data_dir=tmp_path), CPU)
    model = catalogue.model(None)
    vocabulary, scorer = catalogue.vocabulary(model, "mine"), catalogue.scorer(model, "mine")
    assert (vocabulary.glosses, vocabulary.problems) == (["book"], [])
    assert [best(model, scorer, kind)[0] for kind in ("wave", "tap")] == ["größe", "你好"]


def test_a_checkpoint_opens():
    checkpoint = load_checkpoint(STORED)
    assert (checkpoint.progress.recipe.name, len(checkpoint.progress.history)) == ("gestures", 12)
    assert "model/decoder.query" in checkpoint.tensors
