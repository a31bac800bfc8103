"""`signserve teach` and `vocabulary`. They work on the data folder, and a server that shares it follows at once."""

from contextlib import closing
from pathlib import Path
from typing import IO, Annotated, Any

import typer

from signserve.cli import flags
from signserve.cli.inputs import Files, clips_in, for_each_file, json_fault, json_line, warn
from signserve.engine import Engine
from signserve.recognition.model import Model
from signserve.schemas import InputOptions, VocabularyList
from signserve.vocabulary.glosses import clean_gloss
from signserve.vocabulary.service import VocabularyService

vocabularies = typer.Typer(no_args_is_help=True, help="List, change, export and import vocabularies.")


def teach(
    context: typer.Context,
    vocabulary: Annotated[str, typer.Argument(help="Created if it is new.")],
    gloss: Annotated[str, typer.Argument(help="The caption that the sign is to have.")],
    files: Files,
    model: flags.Models = None,
    mirrored: flags.Mirrored = False,
    region: flags.Region = None,
    fps: flags.Fps = None,
    aspect: flags.Aspect = None,
    device: flags.Device = None,
    extractor: flags.Extractor = None,
    data_dir: flags.DataDir = None,
    cache_dir: flags.CacheDir = None,
    networks: flags.Networks = None,
    as_json: flags.Json = False,
) -> None:
    """Teach a sign from a few examples, with no training."""
    gloss = clean_gloss(gloss)
    options = flags.options_of(context, InputOptions)
    library = flags.library_of(context)

    def work(path: Path, file: IO[bytes]) -> str:
        taught = library.teach(vocabulary, gloss, file, **options)
        warn(path, taught.warnings)
        return (
            json_line(path, taught.model_dump())
            if as_json
            else f"{path}: taught as {taught.gloss} (example {taught.id})"
        )

    for_each_file(clips_in(files), work, json_fault if as_json else None)


def _open(context: typer.Context) -> tuple[VocabularyService, Model[Any]]:
    """With the first model, and no tracker."""
    engine = context.with_resource(closing(Engine(flags.settings_of(context).model_copy(update={"device": "cpu"}))))
    return engine.vocabularies, engine.models.get()


@vocabularies.command()
def show(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument()] = None,
    model: flags.Models = None,
    data_dir: flags.DataDir = None,
) -> None:
    """Print a vocabulary's signs and examples as JSON, or with no name all the vocabularies."""
    service, first = _open(context)
    answer = (
        service.load(first, name).result().description
        if name
        else VocabularyList(vocabularies=service.summaries(first))
    )
    typer.echo(answer.model_dump_json(indent=2))


@vocabularies.command()
def choose(
    context: typer.Context,
    name: str,
    glosses: Annotated[list[str] | None, typer.Argument()] = None,
    copy: Annotated[str | None, typer.Option(help="Add all of this vocabulary's, such as everyday.")] = None,
    model: flags.Models = None,
    data_dir: flags.DataDir = None,
) -> None:
    """Set which of the model's own signs a vocabulary has. Taught examples stay."""
    service, first = _open(context)
    copied = service.load(first, copy).result().chosen if copy else []
    service.choose(first, name, [*copied, *(glosses or [])])


@vocabularies.command()
def extend(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="Created if it is new.")],
    others: Annotated[list[str] | None, typer.Argument(help="With none, it extends no other.")] = None,
    model: flags.Models = None,
    data_dir: flags.DataDir = None,
) -> None:
    """Give a vocabulary the signs and examples of others too, as they change."""
    service, first = _open(context)
    service.choose(first, name, None, others or [])


@vocabularies.command()
def delete(
    context: typer.Context,
    name: str,
    example: Annotated[str | None, typer.Option(metavar="ID", help="Delete only this example.")] = None,
    data_dir: flags.DataDir = None,
) -> None:
    """Delete a vocabulary with its examples."""
    service, _ = _open(context)
    service.delete(name) if example is None else service.forget(name, example)


@vocabularies.command("export")
def export_file(
    context: typer.Context, name: str, file: Path, force: flags.Force = False, data_dir: flags.DataDir = None
) -> None:
    """Write a vocabulary and its examples, with all that it inherits, to one ZIP file."""
    service, _ = _open(context)
    flags.outputs_of(context, "vocabulary export").write(file, service.export(name))


@vocabularies.command("import")
def import_file(context: typer.Context, name: str, file: Path, data_dir: flags.DataDir = None) -> None:
    """Create a vocabulary from an exported file."""
    service, _ = _open(context)
    with file.open("rb") as archive:
        service.restore(name, archive)
