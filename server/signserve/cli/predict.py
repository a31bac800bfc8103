"""`signserve predict` and `extract`, which need no server."""

import json
from pathlib import Path
from typing import IO, Annotated

import typer

from signserve.cli import flags
from signserve.cli.inputs import Files, check_distinct, for_each_file, warn
from signserve.files import write_atomically
from signserve.schemas import Prediction

_REASONS = {"no_person": "nobody is in view", "no_hands": "no hands are in view"}


def predict(
    context: typer.Context,
    files: Files,
    model: flags.Models = None,
    vocabulary: flags.Vocabulary = None,
    glosses: flags.Glosses = None,
    top_k: flags.TopK = 5,
    mirrored: flags.Mirrored = False,
    region: flags.Region = None,
    fps: flags.Fps = None,
    aspect: flags.Aspect = None,
    min_confidence: flags.MinConfidence = None,
    early_exit: flags.EarlyExit = "auto",
    spelling: flags.Spelling = "off",
    speller: flags.Speller = None,
    device: flags.Device = None,
    extractor: flags.Extractor = None,
    data_dir: flags.DataDir = None,
    cache_dir: flags.CacheDir = None,
    networks: flags.Networks = None,
    as_json: flags.Json = False,
) -> None:
    """Recognise the one sign, or spelled word, in each file."""
    library = flags.library_of(context)
    options = flags.options_of(context)

    def work(path: Path, file: IO[bytes]) -> str:
        prediction = library.predict(file, **options)
        warn(path, prediction.warnings)
        return prediction.model_dump_json() if as_json else f"{path}: {_in_words(prediction)}"

    for_each_file(files, work, as_json=as_json)


def _in_words(prediction: Prediction) -> str:
    if prediction.reason in _REASONS:
        return _REASONS[prediction.reason]
    ranked = ", ".join(
        f"{' / '.join([guess.gloss, *guess.also])} {guess.confidence:.0%}" for guess in prediction.predictions
    )
    return f"{prediction.gloss or 'unsure'}  ({ranked})" if ranked else "unsure"


def extract(
    context: typer.Context,
    video: Path,
    out: flags.Out = None,
    mirrored: flags.Mirrored = False,
    region: flags.Region = None,
    fps: flags.Fps = None,
    aspect: flags.Aspect = None,
    device: flags.Device = None,
    extractor: flags.Extractor = None,
    cache_dir: flags.CacheDir = None,
    networks: flags.Networks = None,
    as_json: Annotated[bool, typer.Option("--json", help="The output is JSON either way.")] = False,
) -> None:
    """Write a video's keypoint file."""
    check_distinct(video, out)
    options = flags.options_of(context)
    library = flags.library_of(context)

    def work(_: Path, file: IO[bytes]) -> str:
        content = json.dumps(library.keypoints(file, **options), separators=(",", ":"))
        if out:
            write_atomically(out, content.encode())
        return content if as_json or not out else f"Wrote {out}"

    for_each_file([video], work, as_json=as_json)
