"""`signserve predict`, which needs no server."""

import sys
from io import TextIOWrapper
from pathlib import Path
from typing import IO, Annotated

import typer

from signserve.cli import flags
from signserve.cli.inputs import NOTHING_SEEN, Files, clips_in, for_each_file, json_fault, json_line, warn
from signserve.errors import SignserveError
from signserve.schemas import Prediction
from signserve.tables import csv_line

_COLUMNS = ("file", "gloss", "also", "closest", "confidence", "reason", "start_ms", "end_ms", "error")


def predict(
    context: typer.Context,
    files: Files,
    model: flags.Models = None,
    vocabulary: flags.Vocabulary = None,
    glosses: flags.Glosses = None,
    hotwords: flags.Hotwords = None,
    top_k: flags.TopK = 5,
    mirrored: flags.Mirrored = False,
    region: flags.Region = None,
    fps: flags.Fps = None,
    aspect: flags.Aspect = None,
    min_confidence: flags.MinConfidence = None,
    early_exit: flags.EarlyExit = "auto",
    spelling: flags.Spelling = "off",
    speller: flags.Speller = None,
    tagger: flags.Tagger = None,
    device: flags.Device = None,
    extractor: flags.Extractor = None,
    data_dir: flags.DataDir = None,
    cache_dir: flags.CacheDir = None,
    networks: flags.Networks = None,
    as_json: flags.Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print a table, with a row for each file.")] = False,
) -> None:
    """Recognise the one sign, or spelled word, in each file."""
    if as_json and as_csv:
        raise typer.BadParameter("Choose --json or --csv.")
    paths = clips_in(files)
    library = flags.library_of(context)
    options = flags.options_of(context)

    def work(path: Path, file: IO[bytes]) -> str:
        prediction = library.predict(file, **options)
        warn(path, prediction.warnings)
        if as_json:
            return json_line(path, prediction.model_dump())
        return _row(path, prediction) if as_csv else f"{path}: {_in_words(prediction)}"

    if as_csv:
        if isinstance(sys.stdout, TextIOWrapper):  # which on Windows has the local code page
            sys.stdout.reconfigure(encoding="utf-8", errors="replace")
        print(f"\N{BYTE ORDER MARK}{csv_line(_COLUMNS)}")  # by which Excel knows UTF-8
    for_each_file(paths, work, json_fault if as_json else _fault_row if as_csv else None)


def _row(path: Path, prediction: Prediction) -> str:
    cells = prediction.model_dump() | {"file": str(path), "also": " | ".join(prediction.also)}
    for best in prediction.predictions[:1]:
        cells |= {"closest": best.gloss, "confidence": best.confidence}
    return csv_line(cells.get(column) for column in _COLUMNS)


def _fault_row(path: Path, fault: SignserveError) -> str:
    cells = {"file": str(path), "reason": fault.code, "error": fault.message}
    return csv_line(cells.get(column) for column in _COLUMNS)


def _in_words(prediction: Prediction) -> str:
    if prediction.reason in NOTHING_SEEN:
        return NOTHING_SEEN[prediction.reason]
    ranked = ", ".join(
        f"{' / '.join([guess.gloss, *guess.also])} {guess.confidence:.0%}" for guess in prediction.predictions
    )
    return f"{prediction.gloss or 'unsure'}  ({ranked})" if ranked else "unsure"
