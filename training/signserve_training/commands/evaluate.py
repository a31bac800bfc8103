"""`signserve evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from signserve.bundles.bundle import DEFAULT_MODEL, open_bundle
from signserve.cli import flags
from signserve.option_names import refuse_repeats
from signserve.settings import load_settings
from signserve_training.commands import data_flags
from signserve_training.commands.extra import need_extra
from signserve_training.commands.scores import print_scores


def evaluate(
    context: typer.Context,
    data: Annotated[Path | None, typer.Argument(help=data_flags.DATA_HELP)] = None,
    model: Annotated[str, typer.Option(help="A shipped model's name, or a bundle's folder.")] = DEFAULT_MODEL,
    vocabulary: flags.Vocabulary = None,
    split: Annotated[
        Literal["train", "val", "test", "all"] | None, typer.Option(help="By default test, if the data has one.")
    ] = None,
    videos: Annotated[bool, typer.Option("--videos", help="Track the videos of a data set of keypoints.")] = False,
    against: Annotated[str | None, typer.Option(metavar="MODEL", help="Say whether this one really differs.")] = None,
    no_signing: Annotated[
        Path | None, typer.Option(help="Footage in which nobody signs, to count false captions.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for the rows, as JSON, CSV and a report.")] = None,
    early_exit: flags.EarlyExit = "auto",
    force: flags.Force = False,
    extractor: flags.Extractor = None,
    data_dir: flags.DataDir = None,
    as_json: flags.Json = False,
    format: data_flags.Format = None,
    encoding: data_flags.Encoding = None,
    columns: data_flags.Columns = None,
    time_unit: data_flags.TimeUnit = None,
    folders: data_flags.Folders = None,
    tier: data_flags.Tier = None,
    tier_video: data_flags.TierVideo = None,
    fps: data_flags.Fps = None,
    aspect: data_flags.Aspect = None,
) -> None:
    """Score a model or a taught vocabulary on labelled clips, or on footage in which nobody signs."""
    need_extra()
    from signserve_training.data.dataset import Selection
    from signserve_training.evaluation.reports.summary import in_words
    from signserve_training.evaluation.reports.tables import check_files, write_files
    from signserve_training.evaluation.run import Evaluation

    if not data and (against or not no_signing):
        raise typer.BadParameter("Name the labelled clips, or footage with --no-signing.")
    refuse_repeats("vocabulary" for _ in vocabulary or ())
    settings = load_settings(extractor=extractor, data_dir=data_dir)
    evaluation = Evaluation(open_bundle(model), early_exit, settings, vocabulary[0] if vocabulary else None)
    outputs = flags.outputs_of(context, "evaluate")
    if out:
        check_files(out, outputs, with_tables=bool(data) and evaluation.bundle.manifest.task != "spelling")
    if data:
        other = open_bundle(against) if against else None
        evaluation.score(Selection(data, split, videos, data_flags.read_options(context)), other)
    if no_signing:
        evaluation.count_false_captions(no_signing, split)
    summary = evaluation.summary
    if out:
        write_files(out, outputs, summary, [*summary["warnings"], *in_words(summary)], evaluation.tables)
    if as_json:
        typer.echo(json.dumps(summary.get("scores", summary)))
    elif data:
        print_scores(evaluation.bundle.manifest, summary["split"], summary["scores"])
    for line in in_words(summary):
        typer.echo(line, err=as_json)
    for warning in summary["warnings"]:
        typer.echo(f"signserve: {warning}", err=True)
