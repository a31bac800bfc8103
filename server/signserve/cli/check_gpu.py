"""`signserve check-gpu`."""

import os
import secrets
from contextlib import closing
from typing import Annotated

import typer

from signserve import __version__
from signserve.cli import bench, flags
from signserve.engine import Engine
from signserve.runtime import providers
from signserve.runtime.cores import usable_cores

_MAX_STREAMS = 10_000


def check_gpu(
    context: typer.Context,
    videos: bench.Videos,
    device: Annotated[providers.Device, typer.Option(help="cpu takes the same steps with no GPU.")] = "cuda",
    recogniser_device: flags.RecogniserDevice = None,
    workers: Annotated[int, typer.Option(min=1, help="Of the server that is measured.")] = 1,
    vocabulary: flags.Vocabulary = None,
    streams: bench.Streams = None,
    seconds: bench.Seconds = 20,
) -> None:
    """Check every network on a GPU against the CPU, and find how many streams it holds. Exits with 1 on a fault."""
    from signserve.bench.agreement import compare
    from signserve.bench.server import own_server

    settings = flags.settings_of(context)
    with closing(Engine(settings)) as engine:
        builds = ", ".join(f"{name} {version}" for name, version in providers.installed_builds().items())
        typer.echo(f"signserve {__version__} on {engine.provider.name}, with {builds} and {usable_cores()} cores")
        agrees = True
        for each in compare(engine, videos):
            agrees &= each.ok
            figures = f"differs by {each.error:.2%}; the limit is {each.limit:.1%}"
            typer.echo(f"{'ok' if each.ok else 'FAULT':6}{each.network:20} {figures}")
    if not agrees:
        typer.echo("signserve: The results differ from the CPU's, so serve with --device cpu.", err=True)
        raise typer.Exit(1)
    key = secrets.token_urlsafe()
    chosen = f"--device={device}", f"--recogniser-device={settings.recogniser_device}", f"--workers={workers}"
    environment = {**os.environ, "SIGNSERVE_API_KEY": key}
    with own_server(*chosen, f"--max-streams={_MAX_STREAMS}", environment=environment) as (url, _):
        for keypoints in (False, True):
            bench.bench(videos, url, streams, keypoints, seconds, vocabulary=vocabulary, spelling="auto", api_key=key)
