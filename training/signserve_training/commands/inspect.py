"""`signserve inspect`."""

from pathlib import Path
from typing import Annotated

import typer

from signserve_training.commands import data_flags


def inspect(
    context: typer.Context,
    data: Annotated[Path, typer.Argument(help=data_flags.DATA_HELP)],
    recipe: data_flags.Recipe = "finetune",
    changes: data_flags.Changes = None,
    everything: Annotated[bool, typer.Option("--all", help="Name every sign, signer and skipped clip.")] = False,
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
    """Say how `train` would read a data set: its layout, its clips, and what it would skip. No clip is opened."""
    from signserve_training.data.readers.detect import read_data_set, read_each
    from signserve_training.data.sentence_corpus import read_sentence_data
    from signserve_training.data.summary import summary
    from signserve_training.data_formats import ReadOptions
    from signserve_training.recipe import Recipe, SentenceRecipe, load_recipe

    chosen = load_recipe(recipe, changes or (), reading=data_flags.read_options(context))
    sentences = isinstance(chosen, SentenceRecipe) and not chosen.data.stitch
    if isinstance(chosen, Recipe):
        found = [(data / source.path, each) for source, each in read_each(data, chosen.data)]
    elif isinstance(chosen, SentenceRecipe):
        found = [(data, read_sentence_data(data, chosen.data))]
    else:
        options = ReadOptions(format="keypoints", encoding=chosen.data.encoding)
        found = [(data / name, read_data_set(data / name, options)) for name in chosen.data.takes]
    for path, each in found:
        typer.echo("\n".join(summary(each, path, sentences=sentences, everything=everything)))
