"""`signserve vocabulary`. It works on the data folder, and a server that shares that follows at once."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from signserve.cli import flags
from signserve.engine import Engine
from signserve.recognition.model import Model
from signserve.schemas import VocabularyList
from signserve.vocabulary.service import VocabularyService

vocabularies = typer.Typer(no_args_is_help=True, help="List, change, export and import vocabularies.")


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
