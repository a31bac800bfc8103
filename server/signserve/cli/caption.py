"""`signserve caption`, which needs no server."""

from pathlib import Path
from typing import IO, Annotated, cast

import typer
from rich.console import Console
from rich.progress import Progress

from signserve.cli import flags
from signserve.cli.clips import check_distinct, for_each_file
from signserve.files import write_atomically
from signserve.service import subtitles
from signserve.service.engine import Engine
from signserve.service.recording import caption_recording
from signserve.service.schemas import Transcript
from signserve.service.stopwatch import Stopwatch


def caption(
    context: typer.Context,
    recording: Annotated[Path, typer.Argument(help="A video or keypoint file.")],
    out: flags.Out = None,
    kind: Annotated[
        subtitles.Format | None, typer.Option("--format", help="By default --out's ending, or vtt.")
    ] = None,
    model: flags.Models = None,
    vocabulary: flags.Vocabulary = None,
    top_k: flags.TopK = 5,
    mirrored: flags.Mirrored = False,
    min_confidence: flags.MinConfidence = None,
    early_exit: flags.EarlyExit = "auto",
    device: flags.Device = None,
    extractor: flags.Extractor = None,
    data_dir: flags.DataDir = None,
    cache_dir: flags.CacheDir = None,
    networks: flags.Networks = None,
    as_json: flags.Json = False,
) -> None:
    """Caption every sign in a recording."""
    check_distinct(recording, out)
    ending = out.suffix[1:].lower() if out else ""
    chosen = kind or cast(subtitles.Format, "json" if as_json else ending if ending in subtitles.MEDIA_TYPES else "vtt")
    engine, options = Engine(flags.settings_of(context)), flags.options_of(context)

    def work(_: Path, file: IO[bytes]) -> str:
        console, text = Console(stderr=True), ""
        with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
            task = progress.add_task("Captioning", total=1)
            for step in caption_recording(engine, file, options, Stopwatch()):
                if isinstance(step, Transcript):
                    text = subtitles.write(step, chosen)
                else:
                    progress.update(task, completed=step)
        if out:
            write_atomically(out, text.encode())
        return text if as_json or not out else f"Wrote {out}"

    for_each_file([recording], work, as_json=as_json)
