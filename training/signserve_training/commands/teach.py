"""`signserve teach`. It works on the data folder, and a server that shares that follows at once."""

from contextlib import closing
from pathlib import Path
from typing import IO, Annotated

import typer

from signserve.cli import flags
from signserve.cli.inputs import clips_in, for_each_file, json_fault, json_line, warn
from signserve.engine import Engine
from signserve.errors import SignserveError
from signserve.interface import checked
from signserve.schemas import InputOptions, TaughtExample
from signserve.vocabulary.glosses import clean_gloss
from signserve_training.commands import data_flags


def teach(
    context: typer.Context,
    vocabulary: Annotated[str, typer.Argument(help="Created if it is new.")],
    gloss_or_data: Annotated[
        str, typer.Argument(help="The caption of the sign in FILES; or with no FILES, a data set, as `train` takes.")
    ],
    files: Annotated[list[Path] | None, typer.Argument(help="Videos or keypoint files, or folders of them.")] = None,
    model: flags.Models = None,
    mirrored: flags.Mirrored = False,
    region: flags.Region = None,
    device: flags.Device = None,
    extractor: flags.Extractor = None,
    data_dir: flags.DataDir = None,
    cache_dir: flags.CacheDir = None,
    networks: flags.Networks = None,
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
    """Teach a sign from a few examples, or all the signs of a data set, with no training."""
    if files:
        _teach_files(context, vocabulary, clean_gloss(gloss_or_data), files, as_json)
    elif Path(gloss_or_data).exists():
        _teach_data_set(context, vocabulary, Path(gloss_or_data), as_json)
    else:
        raise typer.BadParameter(f"There is no data set {gloss_or_data}. After a gloss, name the files that show it.")


def _teach_files(context: typer.Context, vocabulary: str, gloss: str, files: list[Path], as_json: bool) -> None:
    options = flags.options_of(context, InputOptions)
    library = flags.library_of(context)

    def work(path: Path, file: IO[bytes]) -> str:
        return _told(path, library.teach(vocabulary, gloss, file, **options), as_json)

    for_each_file(clips_in(files), work, json_fault if as_json else None)


def _teach_data_set(context: typer.Context, vocabulary: str, path: Path, as_json: bool) -> None:
    """Its `val` and `test` clips are left for `evaluate`. The exit status is 1 if any other could not be taught."""
    from signserve_training.data.readers.detect import read_data_set
    from signserve_training.data.samples import read_samples
    from signserve_training.data.summary import announced

    view = checked(InputOptions, flags.options_of(context, InputOptions), "flags")
    engine = context.with_resource(closing(Engine(flags.settings_of(context))))
    engine.vocabularies.writable(vocabulary)
    if not (model := engine.models.for_single_signs()).can_be_taught:
        raise model.cannot_teach()
    data = announced(read_data_set(path, data_flags.read_options(context)), path)
    clips = [clip for clip in data.clips if clip.split in (None, "train")]
    if not clips:
        raise SignserveError("too_little_data", f"{path} has only val and test clips, which are never taught.")
    if len(clips) > (most := engine.settings.max_examples):
        fault = f"{path} has {len(clips):,} clips to teach, and a vocabulary holds {most:,}."
        raise SignserveError("too_many_examples", f"{fault} Train on it instead, or raise SIGNSERVE_MAX_EXAMPLES.")
    samples, skipped = read_samples(clips, engine.settings, view)
    signs = set()
    for sample in samples:
        reviewed = engine.review_track(vocabulary, sample.track, sample.clip.gloss)
        engine.vocabularies.ensure(vocabulary)
        signs.add(reviewed.example.gloss)
        print(_told(sample.clip.name, engine.teach(vocabulary, reviewed), as_json), flush=True)
    for skip in skipped if as_json else ():
        print(json_fault(skip.clip.name, SignserveError("unreadable", skip.reason)))
    held = f" {len(data.clips) - len(clips):,} val and test clips were left out." * (len(clips) < len(data.clips))
    typer.echo(f"Taught {len(samples):,} examples of {len(signs):,} signs to {vocabulary}.{held}", err=True)
    if skipped:
        raise typer.Exit(1)


def _told(clip: Path | str, taught: TaughtExample, as_json: bool) -> str:
    """The line for one example. Its warnings go to standard error."""
    warn(clip, taught.warnings)
    return (
        json_line(clip, taught.model_dump()) if as_json else f"{clip}: taught as {taught.gloss} (example {taught.id})"
    )
