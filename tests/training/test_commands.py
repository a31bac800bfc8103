"""`inspect`, and what `teach`, `train` and `evaluate` share with it."""

import json
import os

import numpy as np
import pytest

from signserve.keypoints.formats.npz_file import write_npz
from signserve.keypoints.track import Track
from tests import made_up
from tests.servers import run
from tests.training.corpora import lay_out
from tests.training.runs import TINY, command, refusal

KINDS = ("wave", "tap", "circle")


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    """Each signer's one recording of three signs. The table has a row with no file, and a column of no use."""
    monkeypatch.setenv("SIGNSERVE_DATA_DIR", str(tmp_path / "data"))
    folder = lay_out(tmp_path / "corpus", "notes.txt")
    rows = ["Recording,Lemma,User,Start (ms),End (ms),Subset,Notes", "gone,WAVE,s1,0,1000,train,"]
    for n, split in enumerate(("train", "train", "test")):
        parts = [part for kind in KINDS for part in (("rest", 400), (kind, 1000), ("rest", 600))]
        track = Track.of(made_up.signing(*parts))
        track.points[:, 33:, :2] += np.random.default_rng(n).normal(0, 0.003, (42, 2))
        (folder / f"s{n}.npz").write_bytes(write_npz(track))
        rows += [f"s{n},{kind.upper()},s{n},{2000 * k},{2000 * k + 1900},{split}," for k, kind in enumerate(KINDS)]
    return lay_out(folder, labels_csv="\n".join(rows))


def test_inspect_says_what_serves_for_what_and_what_is_skipped(corpus):
    assert "Its headings are: 'Recording', 'Lemma', 'User'" in refusal("inspect", corpus).message
    assert command("inspect", corpus, "--column=gloss=Lemma").splitlines()[1:] == [
        "  Layout:   a label table, labels.csv",
        "  File:     the column 'Recording'",
        "  Gloss:    the column 'Lemma'",
        "  Signer:   the column 'User'",
        "  Split:    the column 'Subset'",
        "  Start:    the column 'Start (ms)', in milliseconds",
        "  End:      the column 'End (ms)', in milliseconds",
        "  Not used: the column 'Notes'",
        "  Clips:    9",
        "  Signs:    3: WAVE (3), TAP (3), CIRCLE (3)",
        "  Signers:  3: s0 (3), s1 (3), s2 (3)",
        "  Splits:   train (6), test (3)",
        "  Skipped:  1",
        "    labels.csv, line 2 (gone): Its file is missing.",
    ]


def test_a_data_set_is_taught_once_and_scored_on_its_test_clips(corpus):
    flag = "--column=gloss=Lemma"
    summary = command("inspect", corpus, flag)
    for _ in range(2):
        said = command("teach", "mine", corpus, flag)
        assert said.startswith(summary) and "Taught 6 examples of 3 signs to mine. 3 val and test clips" in said
    assert len(json.loads(command("vocabulary", "show", "mine"))["examples"]) == 6
    said = command("evaluate", corpus, flag, "--vocabulary=mine")
    assert said.startswith(summary) and "Errors in 3 clips of the split `test`: 0.0%" in said
    assert "were taught" not in said
    assert "6 of these clips were taught" in command("evaluate", corpus, flag, "--vocabulary=mine", "--split=train")
    assert refusal("evaluate", corpus, flag, "--vocabulary=absent").code == "unknown_vocabulary"
    assert "one of the vocabulary's signs" in refusal("evaluate", corpus, flag, "--vocabulary=wlasl100").message


def test_a_gloss_with_no_files_is_not_taken_for_a_data_set():
    assert "After a gloss" in " ".join(command("teach", "mine", "Robin").replace("│", "").split())


def test_a_corpus_in_capitals_is_scored_by_the_models_own_words(clip, tmp_path):
    (tmp_path / "FAMILY").mkdir()
    (tmp_path / "FAMILY/1.mp4").symlink_to(clip)
    assert "Errors in 1 clips of the split `all`: 0.0%" in command("evaluate", tmp_path, "--vocabulary=everyday")


def test_a_file_whose_name_is_not_utf8_stops_no_command(tmp_path):
    (folder := tmp_path / "clips/hello").mkdir(parents=True)
    for name, content in ((b"caf\xe9.npz", write_npz(made_up.track())), (b"d\xe9j\xe0.npz", b""), (b"z.npz", b"")):
        (folder / os.fsdecode(name)).write_bytes(content)
    done = run("predict", folder, "--csv", env={**os.environ, "PYTHONIOENCODING": "utf-8:strict"})
    assert len(done.stdout.splitlines()) == 4 and "Traceback" not in done.stderr
    command("evaluate", folder.parent, "--out", tmp_path / "scores")
    assert "caf\\udce9.npz" in (tmp_path / "scores/clips.csv").read_text()


@pytest.mark.slow
def test_train_says_the_same_first_and_a_run_goes_on_however_its_clips_are_named(corpus, tmp_path):
    train = ("train", corpus, "--recipe=scratch", "--out", tmp_path / "run")
    summary = command("inspect", corpus, "--column=gloss=Lemma")
    assert command(*train, "--column=gloss=Lemma", changes=TINY).startswith(summary)
    assert "line 2 (gone)" in (tmp_path / "run/report.html").read_text()
    table = corpus / "labels.csv"
    table.write_bytes(table.read_text().replace("Lemma", "Gebärde").encode("cp1252"))
    assert "--encoding" in refusal("export", tmp_path / "run").message
    flags = ("--column=gloss=Gebärde", "--encoding=cp1252")
    assert "Serve it" in command("export", tmp_path / "run", *flags)
    assert "Serve it" in command(*train, *flags, changes=TINY)
