"""`signserve caption`, which needs no server."""

from pathlib import Path
from typing import IO, Annotated, cast

import typer
from rich.console import Console
from rich.progress import Progress

from signserve.captioning import subtitles
from signserve.captioning.subtitles import MediaLink
from signserve.cli import flags
from signserve.cli.camera import caption_camera
from signserve.cli.inputs import check_distinct, for_each_file, json_fault, json_line, warn
from signserve.schemas import CaptionFormat, Transcript


def caption(
    context: typer.Context,
    recording: Annotated[Path | None, typer.Argument(help="A video or keypoint file.")] = None,
    camera: flags.Camera = None,
    out: flags.Out = None,
    kind: Annotated[CaptionFormat | None, typer.Option("--format", help="By default --out's ending, or vtt.")] = None,
    force: flags.Force = False,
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
) -> None:
    """Caption every sign in a recording, or at a camera."""
    if (recording is None) == (camera is None):
        raise typer.BadParameter("Name either a recording or a --camera.")
    check_distinct(recording or Path(camera or ""), out)
    outputs = flags.outputs_of(context, "caption")
    if out:
        outputs.check(out)
    ending = out.suffix[1:].lower() if out else ""
    chosen = kind or cast(CaptionFormat, "json" if as_json else ending if ending in subtitles.MEDIA_TYPES else "vtt")
    library = flags.library_of(context)
    options = flags.options_of(context)
    if recording is None:
        is_rewritable = out is not None and (out.is_file() or not out.exists())  # which a pipe is not

        def save(so_far: Transcript) -> None:
            if out and is_rewritable:
                outputs.update(out, subtitles.write(so_far, chosen).encode())

        transcript = caption_camera(library, camera or "", options, save, as_json=as_json, show=bool(out or not kind))
        if out and not is_rewritable:
            outputs.write(out, subtitles.write(transcript, chosen).encode())
        elif kind and not out:
            typer.echo(subtitles.write(transcript, kind))
        return

    def work(path: Path, file: IO[bytes]) -> str:
        console = Console(stderr=True)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
            task = progress.add_task("Captioning", total=1)
            transcript = library.caption(
                file, on_progress=lambda done: progress.update(task, completed=done), **options
            )
        warn(path, transcript.warnings)
        text = subtitles.write(transcript, chosen, MediaLink.of(path, out.parent if out else Path()))
        if out:
            outputs.write(out, text.encode())
        if as_json and chosen == "json":
            return json_line(path, transcript.model_dump())
        return text if as_json or not out else f"Wrote {out}"

    for_each_file([recording], work, json_fault if as_json else None)
