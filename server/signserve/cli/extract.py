"""`signserve extract`, which needs no server."""

from collections import Counter
from pathlib import Path
from typing import IO, Annotated, cast, get_args

import typer

from signserve.cli import flags
from signserve.cli.inputs import check_distinct, clips_in, for_each_file, json_fault, json_line
from signserve.files import write_atomically
from signserve.inputs.reader import TrackReader
from signserve.interface import checked
from signserve.keypoints.formats.writer import KeypointFormat
from signserve.runtime.steps import run_steps
from signserve.runtime.stopwatch import Stopwatch
from signserve.schemas import InputOptions


def extract(
    context: typer.Context,
    video: Annotated[Path, typer.Argument(help="A recording of any length, or a folder of them.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="A file, or for a folder a folder; by default standard output.")
    ] = None,
    kind: Annotated[KeypointFormat | None, typer.Option("--format", help="By default --out's ending, or json.")] = None,
    mirrored: flags.Mirrored = False,
    region: flags.Region = None,
    fps: flags.Fps = None,
    aspect: flags.Aspect = None,
    device: flags.Device = None,
    extractor: flags.Extractor = None,
    cache_dir: flags.CacheDir = None,
    networks: flags.Networks = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON: the keypoints, or what was written.")] = False,
) -> None:
    """Write a video's keypoint file, or one for each in a folder."""
    check_distinct(video, out)
    ending = out.suffix[1:].lower() if out and not video.is_dir() else ""
    chosen = kind or cast(KeypointFormat, ending if ending in get_args(KeypointFormat) else "json")
    if not out and (video.is_dir() or chosen != "json"):
        raise typer.BadParameter("A folder, or another format than JSON, needs --out.")
    targets = _targets(video, out, chosen) if out and video.is_dir() else {video: out}
    options = checked(InputOptions, flags.options_of(context, InputOptions), "flags")
    reader = TrackReader(flags.settings_of(context)).without_limits()  # and no model, which it has no use for

    def work(path: Path, file: IO[bytes]) -> str:
        content = run_steps(reader.extracting(file, options, Stopwatch(), kind=chosen))
        if target := targets[path]:
            write_atomically(target, content)
        if not target or (as_json and chosen == "json" and path == video):
            return f"{json_line(path, {})[:-1]},{content.decode()[1:]}" if as_json else content.decode()
        return json_line(path, {"out": str(target)}) if as_json else f"Wrote {target}"

    for_each_file(list(targets), work, json_fault if as_json else None)


def _targets(folder: Path, out: Path, kind: KeypointFormat) -> dict[Path, Path | None]:
    """The same tree under `out`. Recordings that differ only in their endings keep those."""
    paths = [path for path in clips_in([folder]) if not path.resolve().is_relative_to(out.resolve())]
    stems = Counter(path.with_suffix("") for path in paths)
    names = {path: path.name if stems[path.with_suffix("")] > 1 else path.stem for path in paths}
    return {path: out / path.parent.relative_to(folder) / f"{name}.{kind}" for path, name in names.items()}
