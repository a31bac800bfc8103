"""`signserve train`, `export` and `evaluate`. They import torch only as they run, so that others start fast."""

import json
import re
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from rich.console import Console
from rich.table import Table

from signserve.cli import flags
from signserve.errors import SignserveError
from signserve.recognition.bundle import DEFAULT_MODEL, RUN_BUNDLE, Bundle, open_any_bundle
from signserve.recognition.manifest import BaseManifest
from signserve.recognition.recogniser import Recogniser
from signserve.runtime.network import CPU
from signserve.service.catalogue import load_model
from signserve.service.settings import load_settings

app = typer.Typer()

_PANEL = "Training"
_NEEDS = ("torch", "accelerate", "matplotlib", "onnxscript", "pyarrow", "safetensors", "tensorboard")
DataPath = Annotated[Path, typer.Argument(help="A folder of clips for each sign, a label table, or a known data set.")]


def _need_extra() -> None:
    if missing := [name for name in _NEEDS if find_spec(name) is None]:
        message = f"This command needs the `train` extra ({', '.join(missing)} missing)."
        raise SignserveError("missing_extra", f"{message} In a clone of signserve, run `pip install '.[train]'`.")


@app.command(rich_help_panel=_PANEL)
def train(
    data: DataPath,
    out: Annotated[Path, typer.Option(help="The run's folder. Run the same command again to resume.")],
    recipe: Annotated[str, typer.Option(help="A shipped recipe's name, or a TOML file.")] = "finetune",
    changes: Annotated[list[str] | None, typer.Option("--set", help="Such as training.epochs=5.")] = None,
    extractor: flags.Extractor = None,
) -> None:
    """Train a model on labelled clips, and make a bundle and a report."""
    _need_extra()
    from signserve_training.continuous import runs as sentence_runs
    from signserve_training.core.bundle_writer import check_replaceable
    from signserve_training.core.recipe import Recipe, load_recipe
    from signserve_training.isolated import runs

    check_replaceable(out / RUN_BUNDLE)
    name = re.sub(r"[^a-z0-9_-]+", "-", out.resolve().name.lower()).strip("-")[:64] or "signs"
    chosen, settings = load_recipe(recipe, changes or (), name), load_settings(extractor=extractor)
    if not isinstance(chosen, Recipe):
        _announce(sentence_runs.train_run(data, chosen, out, settings))
    elif bundle := runs.train_run(data, chosen, out, settings):
        _announce(bundle)
        typer.echo(f"Report: {out / runs.REPORT}")


@app.command(rich_help_panel=_PANEL)
def export(
    run: Annotated[Path, typer.Argument(help="The --out folder of `signserve train`.")],
    out: Annotated[Path | None, typer.Option(help="The bundle's folder; by default RUN/bundle.")] = None,
    data: Annotated[Path | None, typer.Option(help="The training data, if it has moved.")] = None,
    extractor: flags.Extractor = None,
) -> None:
    """Make a bundle from a run's last checkpoint."""
    _need_extra()
    from signserve_training.continuous import runs as sentence_runs
    from signserve_training.core.bundle_writer import check_replaceable
    from signserve_training.core.checkpoint import load_checkpoint
    from signserve_training.core.recipe import Recipe
    from signserve_training.isolated import runs

    checkpoint, settings = load_checkpoint(run), load_settings(extractor=extractor)
    recipe, data, out = checkpoint.progress.recipe, data or checkpoint.progress.data, out or run / RUN_BUNDLE
    check_replaceable(out)
    if isinstance(recipe, Recipe):
        _announce(runs.export_run(checkpoint, recipe, data, out, settings))
    else:
        _announce(sentence_runs.export_run(run, recipe, data, out, settings))


@app.command(rich_help_panel=_PANEL)
def evaluate(
    data: DataPath,
    model: Annotated[str, typer.Option(help="A shipped model's name, or a bundle's folder.")] = DEFAULT_MODEL,
    split: Annotated[
        Literal["train", "val", "test", "all"] | None, typer.Option(help="By default test, if the data has one.")
    ] = None,
    videos: Annotated[bool, typer.Option("--videos", help="Track the videos of a data set of keypoints.")] = False,
    encoding: Annotated[str | None, typer.Option(help="Of the data's tables; by default it is detected.")] = None,
    early_exit: flags.EarlyExit = "auto",
    extractor: flags.Extractor = None,
    as_json: flags.Json = False,
) -> None:
    """Score a model on labelled clips."""
    _need_extra()
    from signserve_training.continuous.runs import evaluate_bundle
    from signserve_training.core.recipe import Data
    from signserve_training.core.samples import read_samples
    from signserve_training.isolated import evaluation
    from signserve_training.readers.detect import read_data_set

    recogniser = load_model(open_any_bundle(model), CPU)
    if not isinstance(recogniser, Recogniser):
        score = evaluate_bundle(
            recogniser, data, split, early_exit != "off", encoding, load_settings(extractor=extractor)
        )
        return typer.echo(json.dumps(score)) if as_json else _print_scores(split or "test", score)
    options = Data.model_validate(recogniser.manifest.recipe.get("data", {})).model_copy(update={"encoding": encoding})
    clips = read_data_set(data, options).clips
    split = split or ("test" if any(clip.split == "test" for clip in clips) else "all")
    clips = [clip for clip in clips if split in ("all", clip.split)]
    if videos:
        clips = [replace(clip, source=clip.video) for clip in clips if clip.video]
    samples, skipped = read_samples(clips, load_settings(extractor=extractor))
    scores = evaluation.evaluate(recogniser, samples, [skip.clip.gloss for skip in skipped], early_exit)
    if not scores:
        raise SignserveError(
            "nothing_to_score", f"No readable clip in the split `{split}` has one of the model's signs."
        )
    typer.echo(json.dumps(scores)) if as_json else _print_scores(split, scores)


def _announce(bundle: Bundle[BaseManifest] | None) -> None:
    if bundle is None:
        return
    for split, scores in bundle.manifest.scores.items():
        _print_scores(split, scores)
    typer.echo(f"Serve it: signserve serve --model {bundle.folder}")


def _print_scores(split: str, scores: dict[str, Any]) -> None:
    from signserve_training.isolated.evaluation import score_table

    if "wer" in scores:
        return typer.echo(f"{split}: {scores['errors']} errors in {scores['words']} glosses, WER {scores['wer']:.1%}")
    header, *rows = score_table(scores)
    table = Table(*header, title=split, box=None)
    for row in rows:
        table.add_row(*row)
    Console(width=120).print(table)
