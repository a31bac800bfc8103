"""What a run needs of its base, and what `train` and `export` may replace."""

import shutil
from pathlib import Path

import pytest

from signserve.bundles import bundle as bundles
from signserve.bundles.bundle import open_bundle
from signserve_training.run import loop
from signserve_training.run.checkpoint import BEST, CHECKPOINT
from tests.stored.made_up_data import write_signs
from tests.training.runs import TINY, command, contents, refusal, rewrite_checkpoint

STORED = Path(__file__).parents[2] / "stored"


@pytest.fixture(autouse=True)
def _in_a_folder_with_clips(tmp_path, monkeypatch):
    write_signs(tmp_path / "clips")
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
def test_a_run_ends_alike_when_the_shipped_model_has_been_replaced(tmp_path, monkeypatch):
    shipped = shutil.copytree(STORED / "version2/bundle", tmp_path / "shipped/asl")
    shutil.copytree(bundles.PRETRAINED / bundles.DEFAULT_TAGGER, shipped.parent / bundles.DEFAULT_TAGGER)
    monkeypatch.setattr(bundles, "PRETRAINED", shipped.parent)
    # No cosine reaches this `same_sign`, so that every one of the base's classes is kept.
    changes, save = ["name=mine", "training.epochs=3", "teaching.same_sign=1.01"], loop.save_checkpoint
    command("train", "clips", "--out=whole", changes=changes)
    whole = open_bundle("whole").manifest
    assert whole.calibration == open_bundle("asl").manifest.calibration and whole.non_sign_classes == 24

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(loop, "save_checkpoint", save_and_stop)
        command("train", "clips", "--out=parts", changes=changes)
    shutil.rmtree(shipped)
    shutil.copytree(Path(bundles.__file__).parents[1] / "pretrained/asl", shipped)
    said = command("train", "clips", "--out=parts", changes=changes)
    assert "Going on after epoch 1" in said and "no longer" not in said and open_bundle("parts").manifest == whole


@pytest.mark.slow
def test_force_replaces_a_report_and_a_bundles_files_and_no_others():
    Path("run/bundle").mkdir(parents=True)
    for name in ("report.html", "bundle/manifest.json", "bundle/app.js"):
        Path("run", name).write_bytes(b"mine")
    line, changes = ["train", "clips", "--out=run", "--recipe=asl"], [*TINY, "model.layers=1"]
    assert refusal(*line, changes=changes).code == "not_empty"
    command(*line, "--force", changes=changes)
    assert open_bundle("run").card and contents(Path("run"))["bundle/app.js"] == b"mine"
    assert "Report:" in command(*line, changes=changes)

    report = Path("run/report.html")
    report.write_text(edited := report.read_text().replace("<h1>", "<h1>Checked: "))
    assert "--force" in refusal(*line, changes=changes).message and report.read_text() == edited

    clips = contents(Path("clips"))
    assert refusal("export", "run", "--out=clips").code == "not_empty"
    command("export", "run", "--out=clips", "--force")
    assert clips.items() < contents(Path("clips")).items() and open_bundle("clips").card


@pytest.mark.parametrize("place", ["", BEST])
@pytest.mark.parametrize(("version", "code"), [(2, "other_run"), (4, "unknown_version")])
def test_force_replaces_no_checkpoint_of_another_run_or_a_newer_format(version, code, place):
    rewrite_checkpoint(shutil.copytree(STORED / "version2/finetuning", Path("run", place)), version, "bundle")
    before = contents(Path("run"))
    assert refusal("train", "clips", "--out=run", "--force").code == code and contents(Path("run")) == before


def test_a_newer_checkpoint_is_not_exported():
    rewrite_checkpoint(shutil.copytree(STORED / "version2/finetuning", Path("run")), 4, "bundle")
    assert "Upgrade" in refusal("export", "run", "--force").message and list(contents(Path("run"))) == [CHECKPOINT]
