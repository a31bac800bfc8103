"""Runs the app on uvicorn, in this process."""

import os
import socket
import ssl
from collections.abc import Callable

import uvicorn

from signserve.api.app import create_app
from signserve.api.context import Context
from signserve.api.ledger import Books
from signserve.api.logs import start_logging
from signserve.errors import SignserveError
from signserve.runtime.providers import Provider
from signserve.service.settings import Settings


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, context: Context) -> None:
        super().__init__(config)
        self._context = context

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await self._context.drain()  # uvicorn would close the websockets at once
        await super().shutdown(sockets)


def bind(host: str, port: int) -> socket.socket:
    """Before the networks load, so that a port in use is reported at once. It does not listen yet."""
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


def serve_on(
    listener: socket.socket, settings: Settings, on_ready: Callable[[Provider], None], books: Books | None = None
) -> None:
    """Until SIGTERM or SIGINT."""
    start_logging(settings.log_level)
    app = create_app(settings, books)
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        ws_max_size=2 * settings.max_frame_bytes,  # the margin lets the protocol say why, before it closes
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=10,
        ssl_certfile=settings.tls_cert,
        ssl_keyfile=settings.tls_key,
    )
    try:
        if settings.tls_key and not settings.tls_cert:
            raise ssl.SSLError("there is no certificate")
        config.load()
    except OSError as error:
        message = f"--tls-cert and --tls-key must name a PEM certificate and its key ({error})."
        raise SignserveError("bad_setting", message) from error
    listener.listen(2048)
    on_ready(app.state.context.engine.reader.provider)
    _Server(config, app.state.context).run([listener])
