"""`signserve predict` and `extract`, which need no server."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Annotated

import typer

from signserve.cli import flags
from signserve.errors import SignserveError
from signserve.files import write_atomically
from signserve.keypoints.json_format import track_document
from signserve.service.engine import Engine
from signserve.service.reader import TrackReader
from signserve.service.schemas import Options, Prediction
from signserve.service.settings import load_settings

Files = Annotated[list[Path], typer.Argument(help="Videos or keypoint files.")]
_REASONS = {"no_person": "nobody is in view", "no_hands": "no hands are in view"}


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
                typer.echo(json.dumps({"error": {"code": fault.code, "message": fault.message}}))
    if failed:
        raise typer.Exit(1)


def predict(
    files: Files,
    model: flags.Models = None,
    vocabulary: Annotated[str | None, typer.Option(help="Such as wlasl100; by default all the model's signs.")] = None,
    top_k: Annotated[int, typer.Option(min=1)] = 5,
    mirrored: flags.Mirrored = False,
    min_confidence: Annotated[float | None, typer.Option(min=0, max=1, help="By default the bundle's.")] = None,
    early_exit: flags.EarlyExit = "auto",
    device: flags.Device = None,
    extractor: flags.Extractor = None,
    data_dir: flags.DataDir = None,
    cache_dir: flags.CacheDir = None,
    networks: flags.Networks = None,
    as_json: flags.Json = False,
) -> None:
    """Recognise the one sign in each file."""
    engine = Engine(
        load_settings(
            model=model, device=device, extractor=extractor, data_dir=data_dir, cache_dir=cache_dir, networks=networks
        )
    )
    options = Options(
        vocabulary=vocabulary, top_k=top_k, mirrored=mirrored, min_confidence=min_confidence, early_exit=early_exit
    )

    def work(path: Path, file: IO[bytes]) -> str:
        prediction = engine.predict(file, options)
        return prediction.model_dump_json() if as_json else f"{path}: {_in_words(prediction)}"

    for_each_file(files, work, as_json=as_json)


def _in_words(prediction: Prediction) -> str:
    if prediction.reason in _REASONS:
        return _REASONS[prediction.reason]
    ranked = ", ".join(f"{guess.gloss} {guess.confidence:.0%}" for guess in prediction.predictions)
    return f"{prediction.gloss or 'unsure'}  ({ranked})"


def extract(
    video: Path,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="By default, standard output.")] = None,
    mirrored: flags.Mirrored = False,
    device: flags.Device = None,
    extractor: flags.Extractor = None,
    cache_dir: flags.CacheDir = None,
    networks: flags.Networks = None,
    as_json: Annotated[bool, typer.Option("--json", help="The output is JSON either way.")] = False,
) -> None:
    """Write a video's keypoint file."""
    if out and out.resolve() == video.resolve():
        raise SignserveError("same_file", "--out names the video itself. Name another file.")
    reader = TrackReader(load_settings(device=device, extractor=extractor, cache_dir=cache_dir, networks=networks))

    def work(_: Path, file: IO[bytes]) -> str:
        content = json.dumps(track_document(reader.read(file, mirrored)))
        if out:
            write_atomically(out, content.encode())
        return content if as_json or not out else f"Wrote {out}"

    for_each_file([video], work, as_json=as_json)
