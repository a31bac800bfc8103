import csv
import json
import math
import shutil
from pathlib import Path

import pytest

from signserve_training.data.dataset import Clip
from signserve_training.data.readers.detect import read_data_set
from signserve_training.evaluation.reports.statistics import interval, p_value
from signserve_training.evaluation.reports.tables import tables
from signserve_training.evaluation.results import ClipResult
from tests import made_up
from tests.servers import run
from tests.stored.made_up_data import write_signs
from tests.training.runs import command, contents, refusal


def results(errors, signers=None):
    return [
        ClipResult(
            Clip(str(n), "a", made_up.track, signers and str(n * signers // len(errors))), ["a"], ["b"], wrong, 1
        )
        for n, wrong in enumerate(errors)
    ]


def test_an_interval_is_never_nothing_and_is_wider_when_errors_go_by_signer():
    assert interval(results([0] * 20)) == pytest.approx((0, 0.161), abs=1e-3)
    errors = [1] * 40 + [0] * 160
    assert interval(results(errors)) == pytest.approx((0.145, 0.261), abs=0.006)
    assert interval(results(errors, signers=10))[1] > 0.39


def test_the_paired_test_agrees_with_mcnemars():
    first, second = [1] * 10 + [0] * 2 + [1] * 30, [0] * 10 + [1] * 2 + [1] * 30
    exact = 2 * sum(math.comb(12, n) for n in range(3)) / 2**12
    assert p_value(results(first), results(second)) == pytest.approx(exact, abs=0.005)
    assert p_value(results(first, signers=6), results(second, signers=6)) > 0.4  # all of it is in two people
    assert p_value(results(first), results(first)) == 1


def test_a_sentences_mistakes_are_told_apart():
    result = ClipResult(Clip("s", "", made_up.track), ["a", "b", "c", "d"], ["x", "b", "d", "y"], 3, 4)
    found = {(row["signed"], row["taken_for"]) for row in tables([result], [None])["confusions"]}
    assert found == {("a", "x"), ("c", ""), ("", "y")}


def test_rows_overlaps_a_comparison_and_false_captions(videos, data, clip, other_clip, tmp_path):
    shutil.copy(videos["train"]["book"][0], tmp_path / "renamed.mp4")
    shutil.copy(clip, tmp_path / "again.mp4")
    lines = [f"{clip},family,=1+1", f"{other_clip},drink,=1+1", "renamed.mp4,book,<b>", "again.mp4,unheard of,<b>"]
    (tmp_path / "labels.csv").write_text("\n".join(["file,gloss,signer", *lines]))
    flags = ["--against", "asl", "--no-signing", data / "talking", "--out", tmp_path / "out"]
    result = run("evaluate", tmp_path, *flags)
    assert "trained on 1 of these 4 clips (renamed.mp4)" in result.stderr and "may well be chance" in result.stdout
    found = json.loads((tmp_path / "out/evaluation.json").read_text())
    assert [row["in_training"] for row in found["clips"]] == ["val", "val", "train", "val"]
    assert found["overall"]["low"] < found["overall"]["error_rate"] == 0.3333 < found["overall"]["high"]
    assert found["confusions"] == [{"signed": "drink", "taken_for": "walk", "count": 1}]
    talking = [clip.source() for clip in read_data_set(data / "talking").non_signs if clip.split == "test"]
    minutes = sum(track.t_ms[-1] - track.t_ms[0] for track in talking) / 60_000
    assert found["no_signing"]["minutes"] == pytest.approx(minutes, abs=0.01) and found["no_signing"]["a_minute"] < 2
    with (tmp_path / "out/signers.csv").open(encoding="utf-8-sig") as file:
        assert [(row["signer"], row["errors"]) for row in csv.DictReader(file)] == [("'=1+1", "1"), ("<b>", "0")]
    assert "&lt;b&gt;" in (tmp_path / "out/evaluation.html").read_text()


GESTURES = Path(__file__).parents[2] / "stored/version2/bundle"


@pytest.mark.parametrize("name", ["evaluation.json", "evaluation.html", "clips.csv", "confusions.csv"])
def test_a_file_that_evaluate_did_not_write_is_refused_before_any_clip_is_read(name, tmp_path):
    (tmp_path / name).write_bytes(b"mine")
    assert "--force" in refusal("evaluate", tmp_path / "no clips", "--model", GESTURES, "--out", tmp_path).message
    assert contents(tmp_path) == {name: b"mine"}


def test_evaluate_replaces_its_own_files_and_with_force_those_of_their_names(tmp_path):
    (out := tmp_path / "out").mkdir()
    for name in ("clips.csv", "labels.csv"):
        (out / name).write_bytes(b"mine")
    line = ["evaluate", write_signs(tmp_path / "clips"), "--model", GESTURES, "--out", out]
    command(*line, "--force")
    command(*line, "--split=val")
    assert len(contents(out)["clips.csv"].splitlines()) == 1 + 3 and contents(out)["labels.csv"] == b"mine"
