"""`signserve train` and `export`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from signserve.bundles.bundle import RUN_BUNDLE, Bundle
from signserve.bundles.manifest import BaseManifest
from signserve.cli import flags
from signserve.settings import load_settings
from signserve_training.commands import data_flags
from signserve_training.commands.extra import need_extra
from signserve_training.commands.scores import print_scores


def train(
    context: typer.Context,
    data: Annotated[Path, typer.Argument(help=data_flags.DATA_HELP)],
    out: Annotated[Path, typer.Option(help="The run's folder. Run the same command again to resume.")],
    recipe: data_flags.Recipe = "finetune",
    changes: data_flags.Changes = None,
    force: flags.Force = False,
    extractor: flags.Extractor = None,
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
    """Train a model on labelled clips, and make a bundle and a report."""
    need_extra()
    from signserve_training.recipe import load_recipe
    from signserve_training.run import driver
    from signserve_training.run.checkpoint import stored_progress

    name = re.sub(r"[^a-z0-9_-]+", "-", out.resolve().name.lower()).strip("-")[:64] or "signs"
    begun = next((each.recipe for each in stored_progress(out)), None)
    chosen = load_recipe(recipe, changes or (), name, begun, data_flags.read_options(context))
    _announce(driver.train(data, chosen, out, load_settings(extractor=extractor), force=force))


def export(
    context: typer.Context,
    run: Annotated[Path, typer.Argument(help="The --out folder of `signserve train`.")],
    out: Annotated[Path | None, typer.Option(help="The bundle's folder; by default RUN/bundle.")] = None,
    data: Annotated[Path | None, typer.Option(help="The training data, if it has moved.")] = None,
    force: flags.Force = False,
    extractor: flags.Extractor = None,
    format: data_flags.Format = None,
    encoding: data_flags.Encoding = None,
    columns: data_flags.Columns = None,
    time_unit: data_flags.TimeUnit = None,
    folders: data_flags.Folders = None,
    tier: data_flags.Tier = None,
    tier_video: data_flags.TierVideo = None,
) -> None:
    """Make a bundle from a run's last checkpoint."""
    need_extra()
    from signserve_training.run import driver

    settings, layout = load_settings(extractor=extractor), data_flags.read_options(context)
    _announce(driver.export(run, data, out or run / RUN_BUNDLE, settings, force, layout))


def _announce(bundle: Bundle[BaseManifest] | None) -> None:
    if bundle is None:
        return
    for split, scores in bundle.manifest.scores.items():
        print_scores(bundle.manifest, split, scores)
    flag = {"spelling": "--speller", "activity": "--tagger"}.get(bundle.manifest.task, "--model")
    typer.echo(f"Serve it: signserve serve {flag} {bundle.folder}")
