"""Runs a command over the files that it was given."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Annotated

import typer

from signserve.errors import SignserveError
from signserve.schemas import Notice

Files = Annotated[list[Path], typer.Argument(help="Videos or keypoint files.")]


def for_each_file(paths: Sequence[Path], work: Callable[[Path, IO[bytes]], str], *, as_json: bool) -> None:
    """Prints a line for each file. A bad one is named and the rest go on; the exit status then is 1."""
    failed = False
    for path in paths:
        try:
            with path.open("rb") as file:
                typer.echo(work(path, file))
        except (SignserveError, OSError) as error:
            failed = True
            fault = error if isinstance(error, SignserveError) else SignserveError("no_file", f"{error.strerror}.")
            typer.echo(f"signserve: {path}: {fault}", err=True)
            if as_json:
                typer.echo(json.dumps(fault.body()))
    if failed:
        raise typer.Exit(1)


def warn(path: Path, warnings: Sequence[Notice]) -> None:
    for warning in warnings:
        typer.echo(f"signserve: {path}: {warning.message}", err=True)


def check_distinct(source: Path, out: Path | None) -> None:
    if out and out.resolve() == source.resolve():
        raise SignserveError("same_file", "--out names the input itself. Name another file.")
