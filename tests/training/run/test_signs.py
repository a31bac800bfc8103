import json
import subprocess
import sys
from dataclasses import replace
from itertools import accumulate, pairwise

import cv2
import numpy as np
import pympi
import pytest
import torch

from signserve.bundles.bundle import open_bundle
from signserve.errors import SignserveError
from signserve.recognition.recogniser import Recogniser
from signserve.recognition.scorer import Scorer
from signserve.settings import Settings
from signserve_training.data.dataset import Clip, DataSet
from signserve_training.data.readers.detect import read_data_set
from signserve_training.data.sentence_corpus import prepare_sentences
from signserve_training.data.sign_corpus import prepare_corpus
from signserve_training.export.bundle_writer import Destination
from signserve_training.export.signs.bundle import export_signs
from signserve_training.export.signs.readout import side_by_side
from signserve_training.recipe import load_recipe
from signserve_training.run import loop
from signserve_training.run.checkpoint import CHECKPOINT, load_checkpoint
from signserve_training.run.driver import fit
from signserve_training.tasks.sentences.task import SentenceTask
from signserve_training.tasks.signs.base import start_from
from signserve_training.tasks.signs.sampler import Sampler
from signserve_training.tasks.signs.task import SignTask
from tests import made_up
from tests.elan import write_eaf
from tests.servers import eventually, keypoint_file, run, serve
from tests.stored.made_up_data import write_sentences, write_signs
from tests.training.runs import TINY
from tests.videos import encode, pictures_of

KINDS = ("wave", "tap", "circle")
PAPER = ["features.frames=32", "model.layers=2", "model.decoder_layers=1", "model.feedforward=16", "training.epochs=1"]


def gestures(recipe):
    clips = [
        Clip(
            f"{kind}{n}",
            kind,
            lambda kind=kind, n=n: made_up.track(kind, 700 + 100 * n),
            split="val" if n < 2 else "train",
        )
        for number, kind in enumerate(KINDS)
        for n in range(6 + number)
    ]
    return prepare_corpus(DataSet.of(clips), recipe, Settings())


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("asl", TINY),
        ("siformer-paper", PAPER),
        ("siformer-paper", [*PAPER, "model.distil=true", "model.positions=absolute"]),
    ],
    ids=["cosine", "paper", "pyramid"],
)
@pytest.mark.slow
def test_the_export_agrees_with_torch(name, changes, tmp_path):
    recipe = load_recipe(name, changes)
    corpus = gestures(recipe)
    fit(trained := SignTask(corpus, recipe), tmp_path, tmp_path)
    served = Recogniser(export_signs(trained, None, Destination(tmp_path / "bundle"), None))
    signs = [sample.sign for sample in corpus.samples[::3]]
    votes, outputs = trained.votes(signs), served.every_layer(served.prepare(signs))
    for layer, (_, output) in enumerate(outputs):
        upto = len(votes) if layer == served.depth - 1 else layer + 1
        expected = votes[upto - 1]
        if name == "asl":
            expected = torch.nn.functional.normalize(trained.model.readouts[layer](side_by_side(votes[:upto])))
        np.testing.assert_allclose(output, expected, atol=2e-4)
    answers = served.recognise(served.prepare(signs), Scorer(served.manifest, KINDS), "patience")
    assert all(answer.confidences.sum() == pytest.approx(1) for answer in answers)


def test_the_shipped_onnx_agrees_with_torch(model):
    recipe = load_recipe("finetune")
    corpus = gestures(recipe)
    start_from("asl", task := SignTask(corpus, recipe))
    signs = [sample.sign for sample in corpus.samples[::4]]
    expected = torch.nn.functional.normalize(task.model.readouts[-1](side_by_side(task.votes(signs))))
    np.testing.assert_allclose(model.every_layer(model.prepare(signs))[-1][1], expected, atol=1e-4)


def test_a_resumed_run_ends_exactly_where_a_whole_one_does(tmp_path, monkeypatch):
    recipe = load_recipe("asl", TINY)
    corpus, save = gestures(recipe), loop.save_checkpoint
    history = fit(whole := SignTask(corpus, recipe), tmp_path, tmp_path / "whole").history
    assert history[-1].loss < history[0].loss

    def save_and_stop(run, progress, *rest):
        save(run, progress, *rest)
        if len(progress.history) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "save_checkpoint", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        fit(SignTask(corpus, recipe), tmp_path, tmp_path / "parts")
    fit(resumed := SignTask(corpus, recipe), tmp_path, tmp_path / "parts")
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict(), rtol=0, atol=0)
    with pytest.raises(SignserveError, match="another recipe"):
        fit(SignTask(corpus, recipe.model_copy(update={"seed": 1})), tmp_path, tmp_path / "parts")


def test_smote_and_noise_touch_only_training():
    recipe = load_recipe("siformer-paper", [*PAPER, "augmentation.transforms=[]"])
    corpus = gestures(recipe)
    sampler, rng = Sampler(corpus, recipe), np.random.default_rng(0)
    assert sampler.targets(np.arange(len(sampler.signs))).sum(0).tolist() == [6, 6, 6]
    assert len(corpus.split("val")) == 6 and len(corpus.split("train")) == 15
    missing_hand = sampler.augmented(np.arange(18), rng)[0]
    assert (missing_hand.mean(), missing_hand.std()) == pytest.approx((-0.5, 0.001), rel=0.03)


def test_variants_are_classes_and_duplicates_share_their_labels():
    clip = Clip("1", "a", made_up.track, split="train")
    clips = [clip, replace(clip, variant="1", duplicate_group="x"), replace(clip, gloss="b", duplicate_group="x")]
    recipe = load_recipe("asl", [*TINY, "data.val_share=0"])
    sampler = Sampler(prepare_corpus(DataSet.of(clips), recipe, Settings()), recipe)
    assert sampler.targets(np.arange(3)).tolist() == [[1, 0, 0], [0, 0.5, 0.5], [0, 0.5, 0.5]]


@pytest.mark.slow
def test_a_killed_run_can_be_exported(tmp_path):
    for kind in KINDS:
        (tmp_path / "clips" / kind).mkdir(parents=True)
        for n in range(3):
            (tmp_path / f"clips/{kind}/{n}.json").write_bytes(keypoint_file(made_up.track(kind, 800 + 100 * n)))
    changes = [word for change in [*TINY, "model.layers=1", "training.epochs=100000"] for word in ("--set", change)]
    command = [sys.executable, "-m", "signserve", "train", "clips", "--out", "run", "--recipe", "asl", *changes]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        eventually((tmp_path / "run" / CHECKPOINT).exists, 120)
        process.kill()
    assert load_checkpoint(tmp_path / "run").progress.history
    assert "not a bundle" in run("export", tmp_path / "run", "--out", tmp_path / "clips").stderr
    assert run("export", tmp_path / "run").returncode == 0
    assert open_bundle(tmp_path / "run").manifest.glosses == sorted(KINDS)
    (tmp_path / "clips").rename(tmp_path / "moved")
    result = run("evaluate", "moved", "--model", "run", "--split", "val", "--json", cwd=tmp_path)
    assert json.loads(result.stdout)["all"]["clips"] == 3 and "trained on" not in result.stderr


def join_videos(paths, out):
    """One after another in one recording. Gives each one's start and end in it."""
    takes = [
        [cv2.resize(p, (round(p.shape[1] * 360 / p.shape[0]), 360)) for p in pictures_of(path, 15)] for path in paths
    ]
    framed = [
        np.pad(p, [(0, 0), ((700 - p.shape[1]) // 2, (701 - p.shape[1]) // 2), (0, 0)], "edge")
        for t in takes
        for p in t
    ]
    out.parent.mkdir(exist_ok=True)
    out.write_bytes(encode(framed, 15))
    return [(round(a * 1000 / 15), round((b - 1) * 1000 / 15)) for a, b in pairwise([0, *accumulate(map(len, takes))])]


@pytest.mark.slow
def test_a_recording_and_its_elan_file_become_a_served_bundle_and_another_elan_file(videos, clip, other_clip, tmp_path):
    names = {"family": "größe", "walk": "<b>", "book": "libro"}
    chosen = [(video, name) for gloss, name in names.items() for video in videos["train"][gloss][:4]]
    times = join_videos([video for video, _ in chosen], tmp_path / "corpus/day.mp4")
    signs = [(*stretch, name) for stretch, (_, name) in zip(times, chosen, strict=True)]
    tiers = {"Signs": [*signs, (900_000, 901_000, "libro")], "Notes": signs[:1]}
    write_eaf(tmp_path / "corpus/notes.eaf", tiers, "day.mp4", participant="S1")
    result = run("train", "corpus", "--tier", "Signs", "--out", "My Signs", cwd=tmp_path)
    assert result.returncode == 0 and "Skipped notes.eaf at 900.00 s: It has no frame" in result.stderr
    report = (tmp_path / "My Signs/report.html").read_text()
    assert all(part in report for part in ("<svg", "notes.eaf at 900.00 s", "&lt;b&gt;", "Most confused pairs"))
    warned = run("evaluate", "corpus", "--model", "My Signs", cwd=tmp_path).stderr
    assert (
        f"trained on {len(signs)} of these {len(signs) + 1} clips" in warned and "signers of these names (S1)" in warned
    )
    later = join_videos([clip, other_clip], tmp_path / "later.mp4")

    with serve("--model", tmp_path / "My Signs/bundle", "--model", "asl") as server:
        assert [model["name"] for model in server.http.get("/models").json()["models"]] == ["my-signs", "asl"]
        answer = server.http.post("/caption?format=eaf", content=(tmp_path / "later.mp4").read_bytes())
        (tmp_path / "later.eaf").write_bytes(answer.content)
        found = sorted(pympi.Eaf(str(tmp_path / "later.eaf")).get_annotation_data_for_tier("gloss"))
        assert [text for *_, text in found] == ["größe", "<b>"]
        assert all(a <= start < end <= b + 100 for (start, end, _), (a, b) in zip(found, later, strict=True))
        answers = [server.predict(each, vocabulary="").json() for each in (clip, other_clip, videos["val"]["drink"][0])]
        assert [answer["gloss"] for answer in answers] == ["größe", "<b>", None]

        # What was taught under one model works under the other.
        server.http.put("/vocabularies/both", json={"glosses": []})
        for gloss, path in (("one", clip), ("two", other_clip)):
            server.http.post(
                "/vocabularies/both/examples", params={"gloss": gloss, "model": "asl"}, content=path.read_bytes()
            )
        assert server.predict(videos["train"]["walk"][0], vocabulary="both").json()["predictions"][0]["gloss"] == "two"
        server.http.delete("/vocabularies/both")


@pytest.mark.parametrize("task", ["isolated", "continuous"])
@pytest.mark.slow
def test_clips_recorded_again_under_the_same_names_are_other_clips(task, tmp_path):
    if task == "isolated":
        clips, recipe = write_signs(tmp_path / "clips"), load_recipe("asl", [*TINY, "training.epochs=1"])
        prepare, kind = lambda: prepare_corpus(read_data_set(clips), recipe, Settings()), SignTask
    else:
        clips, recipe = write_sentences(tmp_path / "clips"), load_recipe("sentences", ["training.epochs=1"])
        prepare, kind = lambda: prepare_sentences(clips, recipe, Settings()), SentenceTask
    fit(kind(prepare(), recipe), clips, tmp_path / "run")
    fit(kind(prepare(), recipe), clips, tmp_path / "run")
    min(clips.rglob("1.json")).write_bytes(keypoint_file(made_up.track("circle", 1234)))
    with pytest.raises(SignserveError, match="other content"):
        fit(kind(prepare(), recipe), clips, tmp_path / "run")
    assert "other content" in run("export", tmp_path / "run").stderr
