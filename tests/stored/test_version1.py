"""What users stored with an earlier release must open in this one. Never regenerate the files in `version1/`.

The expected confidences are those that the release gave.
"""

import json
import shutil
from pathlib import Path

import pytest

from signserve.bundles.bundle import open_bundle
from signserve_training.run.checkpoint import load_checkpoint
from signserve_training.tasks.start_weights import stored_weights
from tests import made_up
from tests.servers import keypoint_file, run, serve
from tests.stored.made_up_data import KINDS, sentence, write_sentences, write_signs
from tests.training.runs import command, rewrite_checkpoint

STORED = Path(__file__).parent / "version1"
SENTENCE = ["tap", "wave", "circle"]


@pytest.fixture(scope="module")
def stored_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    shutil.copytree(STORED / "vocabularies", folder / "vocabularies")
    models = ["--model=asl", f"--model={STORED / 'bundle'}", f"--model={STORED / 'sentence-bundle'}"]
    with serve("--data-dir", folder, *models) as server:
        yield server


def best(server, kind, **options):
    return server.predict(keypoint_file(made_up.track(kind)), early_exit="off", **options).json()["predictions"][0]


def test_a_bundle_gives_the_answer_that_it_gave(stored_server):
    answer = best(stored_server, "circle", model="gestures", vocabulary="")
    assert (answer["gloss"], answer["confidence"]) == ("circle", pytest.approx(0.9997, abs=2e-4))


def test_a_sentence_bundle_gives_the_captions_that_it_gave(stored_server):
    answer = stored_server.http.post("/caption?model=gesture-sentences", content=keypoint_file(sentence(SENTENCE)))
    captions = answer.json()["captions"]
    assert [caption["gloss"] for caption in captions] == SENTENCE
    assert [caption["end_ms"] for caption in captions] == [1125.0, 1875.0, 3000.0]
    assert [caption["confidence"] for caption in captions] == pytest.approx([0.7956, 0.9839, 0.6378], abs=2e-3)


@pytest.mark.parametrize("name", ["mine", "imported"])
def test_a_vocabulary_and_its_export_open_whole(stored_server, name):
    if name == "imported":
        stored_server.http.post("/vocabularies/imported/import", content=(STORED / "mine.zip").read_bytes())
    vocabulary = stored_server.http.get(f"/vocabularies/{name}").json()
    assert (vocabulary["glosses"], len(vocabulary["examples"]), vocabulary["problems"]) == (["book"], 2, [])
    assert [best(stored_server, kind, vocabulary=name)["gloss"] for kind in ("wave", "tap")] == ["größe", "你好"]


def test_a_checkpoint_opens():
    checkpoint = load_checkpoint(STORED)
    assert (checkpoint.progress.recipe.name, len(checkpoint.progress.history)) == ("gestures", 12)
    assert "model/decoder.query" in checkpoint.tensors


@pytest.mark.slow
def test_a_fine_tuning_run_goes_on(tmp_path):
    write_signs(tmp_path / "clips")
    shutil.copytree(STORED / "bundle", tmp_path / "bundle")
    shutil.copytree(STORED / "finetuning", tmp_path / "finetuned")
    licence = load_checkpoint(STORED / "finetuning").progress.recipe.licence
    changes = ["training.start_from=bundle", "training.epochs=6", "training.batch=4", f'licence="{licence}"']
    result = run("train", "clips", "--out=finetuned", *(f"--set={change}" for change in changes), cwd=tmp_path)
    assert result.returncode == 0 and "Going on after epoch 4" in result.stderr, result.stderr
    answers = run("predict", *(f"clips/{kind}/0.json" for kind in KINDS), "--model=finetuned", "--json", cwd=tmp_path)
    assert tuple(json.loads(line)["predictions"][0]["gloss"] for line in answers.stdout.splitlines()) == KINDS


@pytest.mark.slow
def test_a_sentence_checkpoint_is_exported(tmp_path):
    write_sentences(tmp_path / "sentences")
    (tmp_path / "sentence.json").write_bytes(keypoint_file(sentence(SENTENCE)))
    result = run("export", STORED / "sentence-run", "--out=bundle", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    answer = run("caption", "sentence.json", "--model=bundle", "--json", cwd=tmp_path)
    assert [caption["gloss"] for caption in json.loads(answer.stdout)["captions"]] == SENTENCE


@pytest.mark.parametrize(("there", "found"), [(STORED, True), (STORED.with_name("version2"), False)])
def test_a_base_is_known_by_its_weights_though_the_checkpoint_has_no_digest(there, found, monkeypatch):
    monkeypatch.chdir(there)
    assert bool(load_checkpoint(STORED / "finetuning").taken_up(Path()).base) == found


@pytest.mark.slow
def test_a_run_from_the_first_shipped_weights_goes_on_with_them_and_no_others(tmp_path, monkeypatch):
    """Such a checkpoint is too large to keep, so a small one is given its `start_from`, and its base their name."""
    monkeypatch.chdir(tmp_path)
    write_signs(tmp_path / "clips")
    rewrite_checkpoint(shutil.copytree(STORED / "finetuning", tmp_path / "finetuned"), 1, "asl")
    said = command("train", "clips", "--out=finetuned", changes=["training.epochs=6", "training.batch=4"])
    assert "Going on after epoch 4" in said and "no longer at asl-v1" in said
    bundle = open_bundle("finetuned")
    assert (
        len(bundle.manifest.classes) == len(KINDS) + bundle.manifest.non_sign_classes
        and "set to decline" in bundle.card
    )
    shutil.copytree(STORED / "bundle", "asl-v1")
    base = load_checkpoint(tmp_path / "finetuned").taken_up(Path()).base
    assert base.centres.equal(stored_weights(open_bundle("asl-v1"))["centres"])
