"""`signserve teach` and `vocabulary`. They work on the data folder, and a server that shares it follows at once."""

from pathlib import Path
from typing import IO, Annotated

import typer

from signserve.cli import flags
from signserve.cli.clips import Files, for_each_file
from signserve.files import write_atomically
from signserve.recognition.vocabularies import clean_gloss
from signserve.runtime.network import CPU
from signserve.schemas import VocabularyList
from signserve.service.catalogue import Catalogue
from signserve.service.engine import Engine
from signserve.service.settings import load_settings

vocabularies = typer.Typer(no_args_is_help=True, help="List, change, export and import vocabularies.")


def teach(
    context: typer.Context,
    vocabulary: Annotated[str, typer.Argument(help="Created if it is new.")],
    gloss: Annotated[str, typer.Argument(help="The caption that the sign is to have.")],
    files: Files,
    model: flags.Models = None,
    mirrored: flags.Mirrored = False,
    device: flags.Device = None,
    extractor: flags.Extractor = None,
    data_dir: flags.DataDir = None,
    cache_dir: flags.CacheDir = None,
    networks: flags.Networks = None,
    as_json: flags.Json = False,
) -> None:
    """Teach a sign from a few examples, with no training."""
    gloss = clean_gloss(gloss)
    engine = Engine(flags.settings_of(context))
    catalogue = engine.catalogue
    catalogue.ensure(vocabulary)

    def work(path: Path, file: IO[bytes]) -> str:
        taught = catalogue.teach(catalogue.model(None), vocabulary, gloss, engine.reader.read(file, mirrored))
        for warning in taught.warnings:
            typer.echo(f"signserve: {path}: {warning.message}", err=True)
        return taught.model_dump_json() if as_json else f"{path}: taught as {taught.gloss} (example {taught.id})"

    for_each_file(files, work, as_json=as_json)


def _catalogue(model: list[str] | None, data_dir: Path | None) -> Catalogue:
    return Catalogue(load_settings(model=model, data_dir=data_dir), CPU)


@vocabularies.command()
def show(
    name: Annotated[str | None, typer.Argument()] = None, model: flags.Models = None, data_dir: flags.DataDir = None
) -> None:
    """Print a vocabulary's signs and examples as JSON, or with no name all the vocabularies."""
    catalogue = _catalogue(model, data_dir)
    first = catalogue.any_model(None)
    answer = catalogue.vocabulary(first, name) if name else VocabularyList(vocabularies=catalogue.vocabularies(first))
    typer.echo(answer.model_dump_json(indent=2))


@vocabularies.command()
def choose(
    name: str,
    glosses: Annotated[list[str] | None, typer.Argument()] = None,
    copy: Annotated[str | None, typer.Option(help="Add all of this vocabulary's, such as wlasl100.")] = None,
    model: flags.Models = None,
    data_dir: flags.DataDir = None,
) -> None:
    """Set which of the model's own signs a vocabulary has. Taught examples stay."""
    catalogue = _catalogue(model, data_dir)
    copied = catalogue.vocabulary(catalogue.any_model(None), copy).glosses if copy else []
    catalogue.choose_glosses(catalogue.any_model(None), name, [*copied, *(glosses or [])])


@vocabularies.command()
def delete(
    name: str,
    example: Annotated[str | None, typer.Option(metavar="ID", help="Delete only this example.")] = None,
    data_dir: flags.DataDir = None,
) -> None:
    """Delete a vocabulary with its examples."""
    catalogue = _catalogue(None, data_dir)
    catalogue.delete(name) if example is None else catalogue.forget(name, example)


@vocabularies.command("export")
def export_file(name: str, file: Path, data_dir: flags.DataDir = None) -> None:
    """Write a vocabulary and its examples to one ZIP file."""
    write_atomically(file, _catalogue(None, data_dir).export(name))


@vocabularies.command("import")
def import_file(name: str, file: Path, data_dir: flags.DataDir = None) -> None:
    """Create a vocabulary from an exported file."""
    with file.open("rb") as archive:
        _catalogue(None, data_dir).restore(name, archive)
