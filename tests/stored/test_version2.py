"""What users stored with release ca17d9d must open in this one. Never regenerate the files in `version2/`.

The expected confidences of signs, and of the speller's frames, are those that the release gave.
"""

import lzma
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import signserve
from signserve.bundles.bundle import open_bundle
from signserve.keypoints.track import Track
from signserve.recognition.speller import Speller
from signserve.runtime.steps import run_steps
from signserve_training.recipe import load_recipe
from signserve_training.run.checkpoint import CHECKPOINT, load_checkpoint
from tests import made_up
from tests.servers import keypoint_file
from tests.servers import run as run_command
from tests.stored.made_up_data import KINDS, write_mix, write_signed_sentences, write_signs
from tests.training.run.test_spelling import write_shapes
from tests.training.runs import command, contents, rewrite_checkpoint

STORED = Path(__file__).parent / "version2"
CURLS_OF_BSC = (0.0, 1.2, 0.45)


def spelled_bsc():
    curls = [curl for curl in CURLS_OF_BSC for _ in range(12)]
    return keypoint_file(Track.of(made_up.frame(n * 1000 / 15, (-0.5, -0.2), curl) for n, curl in enumerate(curls)))


def frame_confidence(speller, early_exit):
    stream = Speller(open_bundle(speller)).stream("BSC", early_exit=early_exit)
    hands = [made_up.hand(curl).astype(np.float32) for curl in CURLS_OF_BSC for _ in range(12)]
    frames = [frame for hand in hands for frame in run_steps(stream.push(hand))] + run_steps(stream.flush())
    return np.mean([np.exp(frame.log_probs.max()) for frame in frames])


@pytest.fixture(scope="module")
def stored():
    with signserve.load(STORED / "bundle", speller=STORED / "speller-bundle") as library:
        yield library


def test_a_bundle_gives_the_answer_that_it_gave(stored):
    best = stored.predict(keypoint_file(made_up.track("circle")), early_exit="off").predictions[0]
    assert (best.gloss, best.confidence) == ("circle", pytest.approx(0.6983, abs=2e-4))


@pytest.mark.parametrize(("early_exit", "confidence"), [("off", 0.885), ("auto", 0.8928)])
def test_a_speller_bundle_gives_the_answer_that_it_gave(stored, early_exit, confidence):
    assert stored.predict(spelled_bsc(), spelling="only", early_exit=early_exit).gloss == "BSC"
    assert frame_confidence(STORED / "speller-bundle", early_exit == "auto") == pytest.approx(confidence, abs=2e-4)


FINETUNING = ["training.start_from=bundle", "training.epochs=12", "training.batch=4"]
LICENCE = 'licence="A test fixture, trained on made-up gestures."'
MIX = [LICENCE, 'data.mix=[{path="studio"}, {path="home"}]', "training.epochs=1", "training.batch=6", "model.layers=1"]
MIX += ["model.widths=[4, 8, 4]", "model.vote=8", "model.embedding=8"]
SENTENCES = [LICENCE, 'training.start_from=""', "training.epochs=0", "model.layers=1", "model.width=8", "model.heads=2"]
SENTENCES += ["model.feedforward=8"]


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """Copies a stored folder to the working one, which has `clips`."""
    monkeypatch.chdir(tmp_path)
    write_signs(tmp_path / "clips")
    return lambda name, to=None: shutil.copytree(STORED / name, Path(to or name))


def unpack_from_asl():
    Path("from-asl").mkdir()
    Path("from-asl", CHECKPOINT).write_bytes(lzma.decompress((STORED / f"from-asl/{CHECKPOINT}.xz").read_bytes()))


def answers(model, tracks):
    with signserve.load(model) as library:
        return tuple(library.predict(keypoint_file(track)).gloss for track in tracks)


@pytest.mark.slow
def test_a_fine_tuning_run_goes_on_with_its_base_and_then_needs_it_no_more(copy):
    base, run = open_bundle(copy("bundle")).manifest, copy("finetuning")
    said = command("train", "clips", "--out", run, changes=FINETUNING)
    assert "Going on after epoch 3" in said and "no longer" not in said
    manifest = open_bundle(run).manifest
    assert (manifest.calibration, manifest.non_signs) == (base.calibration, base.non_signs)
    assert answers(run, map(made_up.track, KINDS)) == KINDS
    shutil.rmtree("bundle")
    assert "no longer" not in command("export", run, "--out=again") and open_bundle("again").manifest == manifest


@pytest.mark.slow
def test_a_fine_tuning_run_goes_on_without_its_base(copy):
    said = command("train", "clips", "--out", run := copy("finetuning"), changes=FINETUNING)
    assert "Going on after epoch 3" in said and "no longer at bundle" in said
    assert "set to decline" in open_bundle(run).card and answers(run, map(made_up.track, KINDS)) == KINDS


def test_other_weights_in_the_bases_place_are_not_taken_for_it(copy):
    copy("../version1/bundle", "bundle")
    assert load_checkpoint(STORED / "finetuning").taken_up(Path()).base is None


@pytest.mark.parametrize("asked", ["asl", "asl-v1"])
def test_a_run_from_the_first_shipped_weights_goes_on_under_either_name(asked, copy):
    rewrite_checkpoint(run := copy("finetuning"), 2, "asl-v1")
    begun = load_checkpoint(run).progress.recipe
    assert load_recipe("finetune", [*FINETUNING, f"training.start_from={asked}"], "finetuning", begun) == begun


@pytest.mark.slow
def test_a_run_from_the_released_model_resumes_and_takes_nothing_from_todays(copy):
    unpack_from_asl()
    said = command("train", "clips", "--out=from-asl", changes=["training.epochs=0"])
    assert "Going on after epoch 0" in said and answers("from-asl", map(made_up.track, KINDS)) == KINDS
    assert "no longer at asl" in said and len(open_bundle("from-asl").manifest.classes) < 100
    assert load_checkpoint(Path("from-asl")).progress.base is None


@pytest.mark.slow
def test_a_run_from_the_released_model_still_declines_other_signs(copy):
    with signserve.load() as shipped:
        others = [shipped.demonstration(gloss) for gloss in ("book", "family", "walk", "drink", "father")]
    unpack_from_asl()
    begun = load_checkpoint(Path("from-asl")).progress.recipe
    assert load_recipe("finetune", ["training.epochs=0"], "from-asl", begun) == begun
    before = contents(Path("from-asl"))
    assert "no longer at asl" in command("export", "from-asl", "--out=mine") and contents(Path("from-asl")) == before
    assert answers("mine", map(made_up.track, KINDS)) == KINDS
    with signserve.load("mine") as mine:
        assert [mine.predict(other).gloss for other in others] == [None] * len(others)


@pytest.mark.slow
def test_a_spellers_run_is_taken_up_and_exported(copy):
    Path("hands").mkdir()
    write_shapes(Path("hands/letters"))
    changes = [LICENCE, "name=three-letters", "data.takes=[]", "data.sequences=640", "training.batch=8"]
    changes += ["training.epochs=3", "model.width=16", "model.heads=2", "model.feedforward=16"]
    arguments = ["train", "hands", "--recipe=speller", "--out", run := copy("speller-run")]
    refusal = run_command(*arguments, *(f"--set={each}" for each in changes)).stderr  # the shipped recipe has changed
    said = command(*arguments, *shlex.split(re.search(r"add (.*)\. Otherwise", refusal)[1]), changes=changes)
    assert "Going on after epoch 3" in said
    with signserve.load(STORED / "bundle", speller=run) as library:
        assert library.predict(spelled_bsc(), spelling="only", early_exit="off").gloss == "BSC"
    assert frame_confidence(run, early_exit=False) == pytest.approx(0.885, abs=2e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "write", "recipe", "changes"),
    [("mix-run", write_mix, "scratch", MIX), ("sentence-run", write_signed_sentences, "sentences", SENTENCES)],
    ids=["signs", "sentences"],
)
def test_a_run_keeps_the_splits_that_it_began_with(name, write, recipe, changes, copy):
    """Their data has a clip with no signer, and is split otherwise now. `mix-run` has its report, too."""
    write(Path("data"))
    said = command("train", "data", "--recipe", recipe, "--out", run := copy(name), changes=changes)
    assert "Going on after epoch" in said
    command("export", run, "--out=again")
    assert open_bundle("again").manifest == open_bundle(run).manifest
