"""`signserve serve`."""

import socket
from pathlib import Path
from typing import Annotated, Any

import typer

from signserve.cli import flags
from signserve.runtime.cores import usable_cores
from signserve.runtime.providers import Provider

Count = Annotated[int | None, typer.Option(rich_help_panel="Limits")]
Seconds = Annotated[float | None, typer.Option(rich_help_panel="Limits")]


def _access(*names: str, about: str) -> Any:
    return typer.Option(*names, help=about, rich_help_panel="Access")


def serve(
    context: typer.Context,
    host: Annotated[str | None, typer.Option(help="By default 127.0.0.1.")] = None,
    port: Annotated[int | None, typer.Option(help="By default 8000; 0 takes any free one.")] = None,
    model: flags.Models = None,
    speller: flags.Speller = None,
    tagger: flags.Tagger = None,
    device: flags.Device = None,
    recogniser_device: flags.RecogniserDevice = None,
    extractor: flags.Extractor = None,
    data_dir: flags.DataDir = None,
    cache_dir: flags.CacheDir = None,
    networks: flags.Networks = None,
    workers: Annotated[int | None, typer.Option(help="Processes; by default 1, and 0 is one for 4 cores.")] = None,
    threads: Annotated[int | None, typer.Option(help="Of each worker; by default its share of the cores.")] = None,
    batch_wait_ms: Annotated[
        float | None, typer.Option(help="For a batch to fill; by default 15 for pictures and 40 for keypoints.")
    ] = None,
    log_level: Annotated[str | None, typer.Option(help="debug, info (the default), warning or error.")] = None,
    api_key: Annotated[list[str] | None, _access(about="Better in SIGNSERVE_API_KEY, as `ps` shows flags.")] = None,
    no_auth: Annotated[bool | None, _access("--no-auth", about="Serve other machines with no key.")] = None,
    token_seconds: Annotated[float | None, _access(about="How long a browser's token lasts.")] = None,
    allow_origin: Annotated[list[str] | None, _access(about="Another site whose pages may use the server.")] = None,
    tls_cert: Annotated[Path | None, _access(about="Serve HTTPS, with this PEM certificate.")] = None,
    tls_key: Annotated[Path | None, _access(about="Its private key.")] = None,
    max_upload_bytes: Count = None,
    max_json_bytes: Count = None,
    max_json_depth: Count = None,
    max_clip_seconds: Seconds = None,
    max_recording_seconds: Seconds = None,
    max_pixels: Count = None,
    max_frame_bytes: Count = None,
    max_streams: Count = None,
    max_queued_requests: Count = None,
    max_idle_seconds: Seconds = None,
    max_examples: Count = None,
    quota_examples: Count = None,
    quota_bytes: Count = None,
    max_hang_seconds: Seconds = None,
) -> None:
    """Start the server. Each option is also a SIGNSERVE_* variable."""
    from signserve.api.access import require_key_off_loopback
    from signserve.api.server.run import bind, serve_on
    from signserve.api.server.workers import supervise, worker_count

    settings = flags.settings_of(context)
    cores = usable_cores()
    count = worker_count(settings.workers, cores)
    settings = settings.model_copy(update={"threads": settings.threads or -(-cores // count)})
    with bind(settings.host, settings.port) as listener:
        bound_address, bound_port = listener.getsockname()[:2]
        require_key_off_loopback(settings, bound_address)

        def greet(provider: Provider) -> None:
            address = f"[{settings.host}]" if listener.family == socket.AF_INET6 else settings.host
            typer.echo(f"Running on {provider.name}: {provider.reason}.", err=True)
            typer.echo(f"Open {'https' if settings.tls_cert else 'http'}://{address}:{bound_port}", err=True)

        if count == 1:
            serve_on(listener, settings, greet)
        else:
            supervise(listener, settings, count, greet)
