"""Small runs, made in this process."""

import json

import pytest
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from typer.testing import CliRunner

from signserve.cli.app import app
from signserve.errors import SignserveError
from signserve_training.export.bundle_writer import Destination
from signserve_training.export.signs.bundle import export_signs
from signserve_training.run.checkpoint import CHECKPOINT
from signserve_training.run.driver import fit
from signserve_training.tasks.signs.task import SignTask

TINY = ["data.track_videos=false", "model.layers=2", "model.widths=[8, 16, 8]", "model.vote=16", "model.embedding=8"]
TINY += ["training.epochs=4", "training.batch=6"]


def trained_bundle(corpus, recipe, run):
    task = SignTask(corpus, recipe)
    return export_signs(task, fit(task, run, run).base, Destination(run / "bundle"), None)


def command(*arguments, changes=()):
    """What `signserve` said. An error is raised."""
    words = [*map(str, arguments), *(f"--set={change}" for change in changes)]
    return CliRunner().invoke(app, words, catch_exceptions=False).output


def refusal(*arguments, changes=()):
    with pytest.raises(SignserveError) as caught:
        command(*arguments, changes=changes)
    return caught.value


def rewrite_checkpoint(run, version, start_from):
    with safe_open(run / CHECKPOINT, "pt") as file:
        progress = json.loads(file.metadata()["progress"])
    progress["format_version"], progress["recipe"]["training"]["start_from"] = version, start_from
    tensors = {name: tensor.clone() for name, tensor in load_file(run / CHECKPOINT).items()}
    save_file(tensors, run / CHECKPOINT, {"format_version": str(version), "progress": json.dumps(progress)})


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
