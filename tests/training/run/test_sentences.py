import json
import os
import signal
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

import signserve
from signserve.bundles.bundle import open_bundle
from signserve.keypoints.track import Track
from signserve.recognition.sentence_model import SentenceModel, stream_input
from signserve.runtime.steps import run_steps
from signserve.settings import Settings
from signserve_training.data.dataset import Selection
from signserve_training.data.sentence_corpus import prepare_sentences
from signserve_training.error_rates import word_errors
from signserve_training.evaluation.run import Evaluation
from signserve_training.export.bundle_writer import Destination
from signserve_training.export.onnx_files import round_to_half
from signserve_training.export.vlt.bundle import export_sentences
from signserve_training.papers import videos
from signserve_training.recipe import load_recipe
from signserve_training.run.checkpoint import BEST, CHECKPOINT, load_checkpoint
from signserve_training.run.driver import fit
from signserve_training.tasks.sentences.inputs import make_batch, ticked
from signserve_training.tasks.sentences.task import SentenceTask, run_on
from tests import made_up
from tests.servers import eventually, keypoint_file, keypoints_message, picture_message, serve
from tests.training.runs import command
from tests.videos import encode, frames_of

pytestmark = pytest.mark.slow

KINDS = ["wave", "tap", "circle"]
TINY = ["model.width=32", "model.feedforward=32", "model.reach=[8, 0]", "model.dropout=0", "data.strength=0.3"]
TINY += ["training.batch=4", "training.learning_rate=5e-3", "losses.sec=0.1"]


def gestures(kinds):
    return Track.of(made_up.signing(("rest", 300), *((kind, 900) for kind in kinds), ("rest", 600), fps=15))


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder, rng, rows = tmp_path_factory.mktemp("sentences"), np.random.default_rng(0), ["file;glosses"]
    for number in range(30):
        kinds = rng.permutation(KINDS)[: rng.integers(1, 4)]
        track = gestures(kinds)
        # No two are alike, since a bundle would take a copy of a training clip for that clip.
        (folder / f"{number}.json").write_bytes(keypoint_file(replace(track, t_ms=track.t_ms + number)))
        rows.append(f"{number};{' '.join(kinds)}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder


def trained(data, recipe, run):
    corpus = prepare_sentences(data, recipe, Settings())
    fit(task := SentenceTask(corpus, recipe), data, run)
    return corpus, task, SentenceModel(export_sentences(task, Destination(run / "bundle")))


def served_log_probs(model, sentence, *, early_exit):
    content = sentence.content
    stream = model.stream(early_exit=early_exit)
    frames = content.frames() if isinstance(content, Track) else videos.frames_of(content.path)
    steps = (stream.push(stream_input(frames[n])) for n in ticked(content.t_ms, model.manifest.fps).tolist())
    outputs = [output for each in steps for output in run_steps(each)] + run_steps(stream.flush())
    return np.stack([output.log_probs for output in outputs])


def torch_log_probs(task, content, recipe):
    with torch.no_grad():
        return run_on(task.model.eval(), make_batch([content], recipe)).exits[-1][0].log_softmax(-1).numpy()


@pytest.fixture(scope="module")
def keypoint_model(table, tmp_path_factory):
    recipe = load_recipe("sentences", [*TINY, "training.epochs=45"])
    return recipe, *trained(table, recipe, tmp_path_factory.mktemp("run"))


def test_a_stream_gets_the_whole_clips_outputs_and_exits_change_only_sure_blanks(keypoint_model):
    recipe, corpus, task, served = keypoint_model
    long = replace(corpus.sentences[0], content=gestures(KINDS * 4))
    whole = torch_log_probs(task, long.content, recipe)
    np.testing.assert_allclose(served_log_probs(served, long, early_exit=False), whole, atol=5e-3)
    early = served_log_probs(served, long, early_exit=True)
    left = np.abs(early - whole).max(1) > 5e-3
    assert left.any() and (np.exp(early[left, -1]) >= 0.99).all()


def test_a_long_streams_work_and_memory_stay_flat(keypoint_model, monkeypatch):
    served, rows = keypoint_model[-1], []
    first, second = served._vlt.layers
    monkeypatch.setattr(served._vlt, "layers", [first, lambda step: (rows.append(len(step.new)), second(step))[1]])
    run, frames = served.stream(early_exit=True), gestures(KINDS).frames() * 10
    answered = sum(len(run_steps(run.push(stream_input(frame)))) for frame in frames)
    assert len(frames) - 4 <= answered <= len(frames) - 2  # two frames of look-ahead in each layer that runs
    assert 0 < len(rows) < answered and sum(rows) <= len(frames)  # no frame's keys and values are computed twice
    assert max(map(len, (*run._inputs, *run._rows, *run._logits))) <= 2 * (10 + 2) + 1


def test_a_table_of_test_sentences_alone_is_scored_and_its_overlap_is_named(keypoint_model, tmp_path):
    _, corpus, _, served = keypoint_model
    (tmp_path / "new.json").write_bytes(keypoint_file(gestures(["tap", "wave", "circle", "tap"])))
    seen = corpus.split("train")[0]
    rows = [
        "file,glosses,split",
        "new.json,tap wave wave tap,test",
        f"{seen.clip.source.path},{' '.join(seen.glosses)},test",
    ]
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    evaluation = Evaluation(served.bundle, "auto", Settings())
    evaluation.score(Selection(tmp_path), None)
    assert (
        evaluation.tables["clips"][0]["errors"] == 1 and "trained on 1 of these 2" in evaluation.summary["warnings"][0]
    )


def test_the_card_and_evaluate_count_the_errors_that_the_server_makes(table, tmp_path):
    """A model that has hardly learnt is unsure, so that a beam reads it otherwise than the server does."""
    recipe = load_recipe("sentences", [*TINY, "model.layers=1", "training.epochs=2", "data.val_share=0.4"])
    corpus, task, served = trained(table, recipe, tmp_path)
    val = corpus.split("val")
    with signserve.load(served.bundle.folder) as library:
        captions = [library.caption(each.clip.source.path).captions for each in val]
    expected = word_errors((each.glosses, [c.gloss for c in said]) for each, said in zip(val, captions, strict=True))
    assert task.score(val, recipe.training.beam) != expected == served.manifest.scores["val"]
    assert f"| val | {expected['words']} | {expected['wer']:.1%} |" in served.bundle.card
    said = command("evaluate", table, "--model", tmp_path, "--split=val", "--json").splitlines()
    assert [json.loads(line) for line in said if line.startswith("{")] == [expected]
    assert min(epoch.val_wer for epoch in load_checkpoint(tmp_path).progress.history) == expected["wer"]


@pytest.mark.parametrize("beam", [1, 5])
def test_a_recipe_with_a_beam_prints_that_score_beside_the_servers(table, tmp_path, beam):
    changes = [*TINY, "model.layers=1", "training.epochs=2", "data.val_share=0.4", f"training.beam={beam}"]
    said = command("train", table, "--recipe=sentences", "--out", tmp_path, changes=changes)
    checkpoint = load_checkpoint(tmp_path / BEST)
    task = SentenceTask(prepare_sentences(table, checkpoint.progress.recipe, Settings()), checkpoint.progress.recipe)
    checkpoint.restore(task.model)
    round_to_half(task.model)
    by_beam, served = task.score(task.corpus.split("val"), 5), open_bundle(tmp_path).manifest.scores["val"]
    assert by_beam != served and f"glosses, WER {served['wer']:.1%}" in said
    expected = [f"val, with a beam of 5: WER {by_beam['wer']:.1%}"] if beam > 1 else []
    assert [line for line in said.splitlines() if "with a beam" in line] == expected


def test_a_keypoint_bundle_is_served(keypoint_model):
    track, kinds = gestures(["tap", "wave", "circle", "tap"]), ["tap", "wave", "circle", "tap"]
    with serve("--model", keypoint_model[-1].bundle.folder) as server, server.stream("") as stream:
        assert stream.play(map(keypoints_message, track.frames())) == kinds
        assert server.http.post("/caption", content=keypoint_file(track)).json()["captions"] == stream.of("final")
        server.http.put("/vocabularies/taps", json={"glosses": ["tap"]}).raise_for_status()
        only = server.http.post("/caption?vocabulary=taps", content=keypoint_file(track)).json()["captions"]
        assert [each["gloss"] for each in only] == ["tap", "tap"] and server.http.delete(
            "/vocabularies/taps"
        ).is_success
        assert server.http.get("/models/signs").json()["task"] == "continuous"
        assert server.predict(keypoint_file(track)).json()["error"]["code"] == "wrong_task"


def test_the_full_size_network_takes_a_step_exports_and_is_served(data, tmp_path):
    real = sorted((data / "phoenix2014t/videos/train").glob("*.mp4"))[:2]
    for number, path in enumerate(real):
        (tmp_path / f"{number}.mp4").write_bytes(encode([frame.pixels for frame in frames_of(path)[10:16]]))
    (tmp_path / "labels.csv").write_text("file,glosses\n0,REGEN\n1,SONNE\n")
    changes = [
        'training.start_from=""',
        "training.epochs=1",
        "data.val_share=0",
        "losses.visual_enhancement=1",
        "losses.visual_alignment=5",
    ]
    recipe = load_recipe("vlt-paper", changes)
    corpus, task, served = trained(tmp_path, recipe, tmp_path / "run")
    before = SentenceTask(corpus, recipe).model.state_dict()
    for name in (
        "front.features.0.weight",
        "front.attention.convolution.weight",
        "layers.1.attention.relative_keys",
        "visual_classifier.bias",
    ):
        assert (task.model.state_dict()[name] - before[name]).abs().max() > 5e-5
    sentence = corpus.sentences[0]
    whole = torch_log_probs(task, sentence.content, recipe)
    np.testing.assert_allclose(served_log_probs(served, sentence, early_exit=True), whole, atol=2e-3)
    with serve("--model", tmp_path / "run") as server, server.stream("") as stream:
        stream.play(picture_message(frame.t_ms, frame.pixels) for frame in frames_of(sentence.content.path))
        assert stream.first["fps"] == 12.5 and len(stream.of("ack")) == 6
        assert stream.ask(keypoints_message(made_up.frame(1000)))["code"] == "needs_pictures"
        assert server.http.post("/caption", content=sentence.content.path.read_bytes()).json()["model"] == "signs"


@pytest.mark.parametrize("change", ["model.local=false", "model.spatial=heatmaps"])
def test_the_comparisons_train_but_are_not_exported(data, change, tmp_path):
    recipe = load_recipe(
        "vlt-narrow", [change, "losses.sac=0", "data.first_sentences=2", "data.side=32", "training.epochs=1"]
    )
    corpus = prepare_sentences(data / "phoenix2014t", recipe, Settings())
    fit(task := SentenceTask(corpus, recipe), data, tmp_path)
    assert np.isfinite(load_checkpoint(tmp_path).progress.history[0].loss) and task.why_not_servable()


def test_two_processes_train_in_mixed_precision_and_resume_after_a_kill(table, tmp_path):
    def start():
        with socket.create_server(("127.0.0.1", 0)) as free:
            group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1]), "GLOO_SOCKET_IFNAME": "lo"}
        changes = [
            word
            for change in [*TINY, "model.layers=1", "training.epochs=24", "training.precision=bf16"]
            for word in ("--set", change)
        ]
        line = [
            sys.executable,
            "-m",
            "signserve",
            "train",
            table,
            "--recipe",
            "sentences",
            "--out",
            tmp_path,
            *changes,
        ]
        group |= {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "OMP_NUM_THREADS": "1"}
        return [
            subprocess.Popen(
                line, env=os.environ | group | {"RANK": rank, "LOCAL_RANK": rank}, stderr=subprocess.PIPE, text=True
            )
            for rank in "01"
        ]

    def finish(processes):
        try:
            return [process.communicate(timeout=240)[1] for process in processes]
        finally:
            for process in processes:
                process.kill()

    first = start()
    try:
        eventually((tmp_path / CHECKPOINT).exists, 120)
    finally:
        for process in first:
            process.send_signal(signal.SIGKILL)
    finish(first)
    before = load_checkpoint(tmp_path).progress.history
    second = start()
    leader, follower = finish(second)
    assert [process.returncode for process in second] == [0, 0], leader + follower
    assert f"Going on after epoch {len(before)}" in leader and "Epoch 24/24" in leader and "Epoch 24/24" not in follower
    checkpoint = load_checkpoint(tmp_path)
    history = checkpoint.progress.history
    assert (
        history[: len(before)] == before and len(before) < len(history) == 24 and history[-1].loss < history[0].loss / 2
    )
    assert checkpoint.tensors["optimiser0/0/step"] == 24 * 3  # an epoch's six batches were shared
    assert open_bundle(tmp_path).manifest.task == "continuous"
