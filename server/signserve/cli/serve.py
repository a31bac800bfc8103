"""`signserve serve`."""

import os
import socket
from typing import Annotated

import typer

from signserve.cli import flags
from signserve.errors import SignserveError

Count = Annotated[int | None, typer.Option(rich_help_panel="Limits")]
Seconds = Annotated[float | None, typer.Option(rich_help_panel="Limits")]


def serve(
    context: typer.Context,
    host: Annotated[str | None, typer.Option(help="By default 127.0.0.1.")] = None,
    port: Annotated[int | None, typer.Option(help="By default 8000; 0 takes any free one.")] = None,
    model: flags.Models = None,
    device: flags.Device = None,
    extractor: flags.Extractor = None,
    data_dir: flags.DataDir = None,
    cache_dir: flags.CacheDir = None,
    networks: flags.Networks = None,
    allow_origin: Annotated[list[str] | None, typer.Option(help="Another site whose pages may use the server.")] = None,
    max_upload_bytes: Count = None,
    max_json_bytes: Count = None,
    max_clip_seconds: Seconds = None,
    max_recording_seconds: Seconds = None,
    max_pixels: Count = None,
    max_frame_bytes: Count = None,
    max_streams: Count = None,
    max_queued_requests: Count = None,
    max_idle_seconds: Seconds = None,
    max_examples: Count = None,
) -> None:
    """Start the server. Each option is also a SIGNSERVE_* variable."""
    import uvicorn

    from signserve.api.app import create_app

    settings = flags.settings_of(context)
    with _bind(settings.host, settings.port) as listener:
        app = create_app(settings)
        provider = app.state.context.engine.reader.provider
        listener.listen(2048)
        address = f"[{settings.host}]" if listener.family == socket.AF_INET6 else settings.host
        typer.echo(f"Running on {provider.name}: {provider.reason}.", err=True)
        typer.echo(f"Open http://{address}:{listener.getsockname()[1]}", err=True)
        config = uvicorn.Config(
            app,
            log_level="warning",
            ws_max_size=2 * settings.max_frame_bytes,  # the margin lets the protocol say why, before it closes
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=10,
        )
        uvicorn.Server(config).run([listener])


def _bind(host: str, port: int) -> socket.socket:
    """Before the networks load, so that a port in use is reported at once."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    if os.name == "posix":
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        message = f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --port or --host."
        raise SignserveError("cannot_listen", message) from error
    return listener
