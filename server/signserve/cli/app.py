"""Gathers the commands. Those that read data sets come through an entry point, as the server never imports training."""

from importlib.metadata import entry_points
from typing import Annotated

import typer

from signserve import __version__
from signserve.cli import bench, caption, check_gpu, doctor, extract, match, predict, serve, vocabulary

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print it.")
    ] = False,
) -> None:
    """Recognises signs in clips and at a webcam."""


for command in (
    serve.serve,
    predict.predict,
    match.match,
    caption.caption,
    extract.extract,
    bench.bench,
    doctor.doctor,
    check_gpu.check_gpu,
):
    app.command()(command)
app.add_typer(vocabulary.vocabularies, name="vocabulary")
for extension in entry_points(group="signserve.commands"):
    app.add_typer(extension.load())
