"""`signserve bench`."""

import asyncio
import json
import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated
from urllib.parse import urlencode

import typer
from rich.bar import Bar
from rich.console import Console
from rich.table import Table

from signserve.cli import flags
from signserve.cli.outputs import OutputFiles
from signserve.protocol import stream_url
from signserve.settings import load_settings

Videos = Annotated[list[Path], typer.Argument(help="Of people signing. They are played end to end, in a loop.")]
Streams = Annotated[
    list[int] | None, typer.Option(min=1, help="Repeatable. By default, the most that are held is searched for.")
]
Seconds = Annotated[float, typer.Option(min=1, help="Of each trial.")]
_REST_S = 2.5  # between trials, for the server to go back to its full rate


def bench(
    videos: Videos,
    url: Annotated[str, typer.Option(help="Of a running server.")] = "http://127.0.0.1:8000",
    streams: Streams = None,
    keypoints: Annotated[bool, typer.Option("--keypoints", help="Send keypoints in place of pictures.")] = False,
    seconds: Seconds = 20,
    max_p95_ms: Annotated[float, typer.Option(min=1, help="Streams are held up to this latency,")] = 100,
    min_fps: Annotated[float, typer.Option(min=0, help="down to this rate, with at most 2% dropped.")] = 10,
    vocabulary: flags.Vocabulary = None,
    spelling: flags.Spelling = "off",
    model: Annotated[str | None, typer.Option(help="One that the server has loaded.")] = None,
    api_key: Annotated[str | None, typer.Option(envvar="SIGNSERVE_API_KEY")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the results in this PNG or SVG file.")] = None,
    force: flags.Force = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Play cameras or keypoint streams against a server, and find how many it holds."""
    from signserve.bench.footage import load_footage
    from signserve.bench.load import Result, measure, most_held
    from signserve.bench.plot import plotter
    from signserve.client import Client

    kind = "Keypoint streams" if keypoints else "Cameras"
    key = api_key and api_key.split(",")[0].strip()
    draw = plotter(plot, kind, max_p95_ms) if plot else None
    outputs = OutputFiles(load_settings().cache_dir, "bench", force)
    if plot:
        outputs.check(plot)
    options = {"vocabulary": vocabulary, "spelling": spelling, "model": model}
    query = urlencode({name: value for name, value in options.items() if value}, doseq=True)
    with Client(url, key) as client:
        footage = load_footage(videos, client if keypoints else None)
    trials: list[tuple[Result, bool]] = []

    def holds(count: int) -> bool:
        time.sleep(_REST_S if trials else 0)
        with Console(stderr=True).status(f"{kind}: {count}"):
            result = asyncio.run(measure(f"{stream_url(url)}?{query}", key, footage, count, seconds))
        quick = result.p95_ms is not None and result.p95_ms <= max_p95_ms
        trials.append((result, quick and result.dropped_percent <= 2 and result.fps >= min_fps and not result.refused))
        return trials[-1][1]

    most = max(filter(holds, streams), default=0) if streams else most_held(holds)
    trials.sort(key=lambda trial: trial[0].streams)
    if as_json:
        typer.echo(json.dumps({"most_held": most, "trials": [{**asdict(r), "held": held} for r, held in trials]}))
    else:
        table = Table(kind, "p50 ms", "p95 ms", "p99 ms", "Dropped %", "fps", "Refused", "Captions", "p95", box=None)
        for result, held in trials:
            bar = Bar(2 * max_p95_ms, 0, result.p95_ms or 0, width=12, color="green" if held else "red")
            table.add_row(*map(str, asdict(result).values()), bar)
        Console().print(table, f"Most held: {most}")
    if plot and draw:
        outputs.write(plot, draw([result for result, _ in trials]))
