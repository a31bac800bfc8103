"""`signserve train`, `export` and `evaluate`. They import torch only as they run, so that others start fast."""

import json
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from rich.console import Console
from rich.table import Table

from signserve.bundles.bundle import DEFAULT_MODEL, RUN_BUNDLE, Bundle, open_bundle
from signserve.bundles.manifest import BaseManifest
from signserve.cli import flags
from signserve.errors import SignserveError
from signserve.settings import load_settings
from signserve_training.data_formats import DataFormat

app = typer.Typer()

_PANEL = "Training"
_NEEDS = ("torch", "accelerate", "matplotlib", "onnxscript", "pyarrow", "safetensors", "tensorboard")
_DATA_HELP = "A folder of clips for each sign, a label table, ELAN files, or a known data set."
Tier = Annotated[str | None, typer.Option(help="Of ELAN files: its name, or a pattern such as 'GlossR*'.")]


def _need_extra() -> None:
    if missing := [name for name in _NEEDS if find_spec(name) is None]:
        message = f"This command needs the `train` extra ({', '.join(missing)} missing)."
        raise SignserveError("missing_extra", f"{message} In a clone of signserve, run `pip install '.[train]'`.")


@app.command(rich_help_panel=_PANEL)
def train(
    data: Annotated[Path, typer.Argument(help=_DATA_HELP)],
    out: Annotated[Path, typer.Option(help="The run's folder. Run the same command again to resume.")],
    recipe: Annotated[str, typer.Option(help="A shipped recipe's name, or a TOML file.")] = "finetune",
    changes: Annotated[list[str] | None, typer.Option("--set", help="Such as training.epochs=5.")] = None,
    tier: Tier = None,
    force: flags.Force = False,
    extractor: flags.Extractor = None,
) -> None:
    """Train a model on labelled clips, and make a bundle and a report."""
    _need_extra()
    from signserve_training.recipe import load_recipe
    from signserve_training.run import driver
    from signserve_training.run.checkpoint import stored_progress

    changes = [*(changes or ()), *([f"data.tier={json.dumps(tier, ensure_ascii=False)}"] if tier else [])]
    name = re.sub(r"[^a-z0-9_-]+", "-", out.resolve().name.lower()).strip("-")[:64] or "signs"
    chosen = load_recipe(recipe, changes, name, begun=next((each.recipe for each in stored_progress(out)), None))
    _announce(driver.train(data, chosen, out, load_settings(extractor=extractor), force=force))


@app.command(rich_help_panel=_PANEL)
def export(
    run: Annotated[Path, typer.Argument(help="The --out folder of `signserve train`.")],
    out: Annotated[Path | None, typer.Option(help="The bundle's folder; by default RUN/bundle.")] = None,
    data: Annotated[Path | None, typer.Option(help="The training data, if it has moved.")] = None,
    force: flags.Force = False,
    extractor: flags.Extractor = None,
) -> None:
    """Make a bundle from a run's last checkpoint."""
    _need_extra()
    from signserve_training.run import driver

    _announce(driver.export(run, data, out or run / RUN_BUNDLE, load_settings(extractor=extractor), force=force))


@app.command(rich_help_panel=_PANEL)
def evaluate(
    context: typer.Context,
    data: Annotated[Path | None, typer.Argument(help=_DATA_HELP)] = None,
    model: Annotated[str, typer.Option(help="A shipped model's name, or a bundle's folder.")] = DEFAULT_MODEL,
    split: Annotated[
        Literal["train", "val", "test", "all"] | None, typer.Option(help="By default test, if the data has one.")
    ] = None,
    videos: Annotated[bool, typer.Option("--videos", help="Track the videos of a data set of keypoints.")] = False,
    encoding: Annotated[str | None, typer.Option(help="Of the data's tables; by default it is detected.")] = None,
    kind: Annotated[
        DataFormat | None, typer.Option("--format", help="The data's layout; by default it is detected.")
    ] = None,
    tier: Tier = None,
    against: Annotated[str | None, typer.Option(metavar="MODEL", help="Say whether this one really differs.")] = None,
    no_signing: Annotated[
        Path | None, typer.Option(help="Footage in which nobody signs, to count false captions.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for the rows, as JSON, CSV and a report.")] = None,
    early_exit: flags.EarlyExit = "auto",
    force: flags.Force = False,
    extractor: flags.Extractor = None,
    as_json: flags.Json = False,
) -> None:
    """Score a model on labelled clips, or on footage in which nobody signs."""
    _need_extra()
    from signserve_training.data.dataset import Selection
    from signserve_training.evaluation.reports.summary import in_words
    from signserve_training.evaluation.reports.tables import check_files, write_files
    from signserve_training.evaluation.run import Evaluation

    if not data and (against or not no_signing):
        raise typer.BadParameter("Name the labelled clips, or footage with --no-signing.")
    evaluation = Evaluation(open_bundle(model), early_exit, load_settings(extractor=extractor))
    outputs = flags.outputs_of(context, "evaluate")
    if out:
        check_files(out, outputs, with_tables=bool(data) and evaluation.bundle.manifest.task != "spelling")
    if data:
        other = open_bundle(against) if against else None
        evaluation.score(Selection(data, split, videos, encoding, kind, tier), other)
    if no_signing:
        evaluation.count_false_captions(no_signing, split)
    summary = evaluation.summary
    if out:
        write_files(out, outputs, summary, [*summary["warnings"], *in_words(summary)], evaluation.tables)
    if as_json:
        typer.echo(json.dumps(summary.get("scores", summary)))
    elif data:
        _print_scores(evaluation.bundle.manifest, summary["split"], summary["scores"])
    for line in in_words(summary):
        typer.echo(line, err=as_json)
    for warning in summary["warnings"]:
        typer.echo(f"signserve: {warning}", err=True)


def _announce(bundle: Bundle[BaseManifest] | None) -> None:
    if bundle is None:
        return
    for split, scores in bundle.manifest.scores.items():
        _print_scores(bundle.manifest, split, scores)
    flag = {"spelling": "--speller", "activity": "--tagger"}.get(bundle.manifest.task, "--model")
    typer.echo(f"Serve it: signserve serve {flag} {bundle.folder}")


def _print_scores(manifest: BaseManifest, split: str, scores: dict[str, Any]) -> None:
    from signserve_training.evaluation.activity import share_table
    from signserve_training.evaluation.signs import score_table
    from signserve_training.export.vlt.speller_card import score_rows

    if manifest.task == "spelling":
        return typer.echo("\n".join(f"{split}: {what}: {figure}" for what, figure in score_rows(scores)))
    if "wer" in scores:
        return typer.echo(f"{split}: {scores['errors']} errors in {scores['words']} glosses, WER {scores['wer']:.1%}")
    header, *rows = (share_table if manifest.task == "activity" else score_table)(scores)
    table = Table(*header, title=split, box=None)
    for row in rows:
        table.add_row(*row)
    Console(width=120).print(table)
