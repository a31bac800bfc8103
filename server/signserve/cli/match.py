"""`signserve match`, which needs no server."""

from pathlib import Path
from typing import IO, Annotated

import typer

from signserve.cli import flags
from signserve.cli.camera import match_camera
from signserve.cli.inputs import NOTHING_SEEN, clips_in, for_each_file, json_fault, json_line, warn
from signserve.protocol import MatchMessage
from signserve.schemas import MatchResult


def match(
    context: typer.Context,
    grammar: Annotated[Path, typer.Option(exists=True, dir_okay=False, help="A JSON file of the expected phrases.")],
    files: Annotated[list[Path] | None, typer.Argument(help="Videos or keypoint files, or folders of them.")] = None,
    camera: flags.Camera = None,
    model: flags.Models = None,
    vocabulary: flags.Vocabulary = None,
    hotwords: flags.Hotwords = None,
    top_k: flags.TopK = 5,
    mirrored: flags.Mirrored = False,
    region: flags.Region = None,
    fps: flags.Fps = None,
    aspect: flags.Aspect = None,
    min_confidence: flags.MinConfidence = None,
    early_exit: flags.EarlyExit = "auto",
    speller: flags.Speller = None,
    tagger: flags.Tagger = None,
    device: flags.Device = None,
    extractor: flags.Extractor = None,
    data_dir: flags.DataDir = None,
    cache_dir: flags.CacheDir = None,
    networks: flags.Networks = None,
    as_json: flags.Json = False,
) -> None:
    """Find which of a grammar's phrases is signed in each file, or at a camera."""
    if bool(files) == (camera is not None):
        raise typer.BadParameter("Name either files or a --camera.")
    paths = clips_in(files or [])
    library = flags.library_of(context)
    options = flags.options_of(context)
    content = grammar.read_bytes()
    if camera is not None:
        for message in match_camera(library, camera, content, options):
            typer.echo(message.model_dump_json() if as_json else _in_words(message))
        return
    list(library.stream([], grammar=content, **options))  # a fault in the grammar is told once, and not for each file

    def work(path: Path, file: IO[bytes]) -> str:
        result = library.match(file, content, **options)
        warn(path, result.warnings)
        if as_json:
            return json_line(path, result.model_dump())
        return f"{path}: {NOTHING_SEEN.get(result.reason or '') or _in_words(result)}"

    for_each_file(paths, work, json_fault if as_json else None)


def _in_words(found: MatchResult | MatchMessage) -> str:
    ranked = "; ".join(f"{each.text} {each.confidence:.0%}" for each in found.alternatives)
    answer = found.match.text if found.match else "unsure"
    return f"{answer}  ({ranked})" if ranked else answer
