"""`signserve extract`, which needs no server."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Annotated, cast, get_args

import typer

from signserve.cli import flags
from signserve.cli.inputs import check_distinct, clips_in, for_each_file, json_fault, json_line
from signserve.cli.outputs import OutputFiles
from signserve.engine import Engine
from signserve.errors import SignserveError
from signserve.interface import checked
from signserve.keypoints.formats.writer import KeypointFormat
from signserve.schemas import InputOptions


def extract(
    context: typer.Context,
    video: Annotated[Path, typer.Argument(help="A recording of any length, or a folder of them.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="A file, or for a folder a folder; by default standard output.")
    ] = None,
    kind: Annotated[KeypointFormat | None, typer.Option("--format", help="By default --out's ending, or json.")] = None,
    force: flags.Force = False,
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
    ending = out.suffix[1:].lower() if out and not video.is_dir() else ""
    chosen = kind or cast(KeypointFormat, ending if ending in get_args(KeypointFormat) else "json")
    if not out and (video.is_dir() or chosen != "json"):
        raise typer.BadParameter("A folder, or another format than JSON, needs --out.")
    outputs = flags.outputs_of(context, "extract")
    targets: dict[Path, Path | None] = {video: out}
    if out and video.is_dir():
        targets = dict(_targets(_recordings(video, out, chosen, outputs), video, out, chosen))
    else:
        check_distinct(video, out)
    inputs = {path.resolve() for path in targets}
    options = checked(InputOptions, flags.options_of(context, InputOptions), "flags")
    engine = Engine(flags.settings_of(context))
    _ = engine.reader  # so that a fault in the networks is told once, and not for each file

    def work(path: Path, file: IO[bytes]) -> str:
        if target := targets[path]:
            if target.resolve() in inputs:
                raise SignserveError("same_file", f"Its output would replace the input {target}. Name another --out.")
            outputs.check(target)
        content = engine.extract(file, options, kind=chosen, any_length=True).run()
        if target:
            outputs.write(target, content)
        if not target or (as_json and chosen == "json" and path == video):
            return f"{json_line(path, {})[:-1]},{content.decode()[1:]}" if as_json else content.decode()
        return json_line(path, {"out": str(target)}) if as_json else f"Wrote {target}"

    for_each_file(list(targets), work, json_fault if as_json else None)


def _recordings(folder: Path, out: Path, kind: KeypointFormat, outputs: OutputFiles) -> list[Path]:
    """The folder's clips, but for earlier output: all that is in an `out` below it, or else what this command wrote."""
    paths = clips_in([folder])
    earlier = set()
    if out.resolve() == folder.resolve():
        earlier = {path for path in paths if path.suffix == f".{kind}" and outputs.is_own(path)}
    elif out.resolve().is_relative_to(folder.resolve()):
        earlier = {path for path in paths if path.resolve().is_relative_to(out.resolve())}
    if len(earlier) == len(paths):
        raise SignserveError("no_file", f"{folder} has no videos or keypoint files but the output in {out}.")
    if earlier:
        typer.echo(f"signserve: {len(earlier)} files in {out} are taken for earlier output, and not read.", err=True)
    return [path for path in paths if path not in earlier]


def _targets(paths: list[Path], folder: Path, out: Path, kind: KeypointFormat) -> Iterator[tuple[Path, Path]]:
    """The same tree under `out`. A recording keeps its own ending wherever two outputs could otherwise be one."""
    claims = Counter(name for path in paths for name in {str(path).casefold(), str(path.with_suffix("")).casefold()})
    for path in paths:
        name = path.name if claims[str(path.with_suffix("")).casefold()] > 1 else path.stem
        yield path, out / path.parent.relative_to(folder) / f"{name}.{kind}"
