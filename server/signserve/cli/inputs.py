"""Runs a command over the files and folders that it was given."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Annotated

import typer
from rich.console import Console
from rich.progress import Progress

from signserve.errors import SignserveError
from signserve.files import files_under, may_be_clip
from signserve.schemas import Notice

Files = Annotated[list[Path], typer.Argument(help="Videos or keypoint files, or folders of them.")]
FaultLine = Callable[[Path, SignserveError], str]
NOTHING_SEEN = {"no_person": "nobody is in view", "no_hands": "no hands are in view"}


def clips_in(paths: Sequence[Path]) -> list[Path]:
    """A folder stands for the clips anywhere below it."""
    found = []
    for path in paths:
        inside = list(filter(may_be_clip, files_under(path))) if path.is_dir() else [path]
        if not inside:
            raise SignserveError("no_file", f"{path} has no videos or keypoint files.")
        found += inside
    return found


def json_line(path: Path | str, fields: dict[str, object]) -> str:
    return json.dumps({"file": str(path), **fields}, separators=(",", ":"))


def json_fault(path: Path | str, fault: SignserveError) -> str:
    return json_line(path, fault.body())


def for_each_file(paths: Sequence[Path], work: Callable[[Path, IO[bytes]], str], fault_line: FaultLine | None) -> None:
    """Prints a line for each file. A bad one is named and the rest go on; the exit status then is 1."""
    failed = False
    console = Console(stderr=True)
    hidden = len(paths) < 2 or not console.is_terminal
    with Progress(console=console, transient=True, disable=hidden, redirect_stdout=Console().is_terminal) as progress:
        for path in progress.track(paths, description="Files"):
            try:
                with path.open("rb") as file:
                    print(work(path, file), flush=True)
            except (SignserveError, OSError) as error:
                failed = True
                fault = error if isinstance(error, SignserveError) else SignserveError("no_file", f"{error.strerror}.")
                typer.echo(f"signserve: {path}: {fault}", err=True)
                if fault_line:
                    print(fault_line(path, fault), flush=True)
    if failed:
        raise typer.Exit(1)


def warn(path: Path | str, warnings: Sequence[Notice]) -> None:
    for warning in warnings:
        typer.echo(f"signserve: {path}: {warning.message}", err=True)


def check_distinct(source: Path, out: Path | None) -> None:
    if out and out.exists() and source.exists() and out.samefile(source):
        raise SignserveError("same_file", "--out names the input itself. Name another file.")
