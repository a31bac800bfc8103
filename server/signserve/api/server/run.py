"""Runs the app on uvicorn, in this process or in a worker."""

import asyncio
import os
import signal
import socket
import ssl
from collections.abc import Callable
from functools import partial
from typing import Any

import uvicorn
from fastapi import FastAPI

from signserve.api.app import create_app
from signserve.api.context import REQUEST_GRACE_S
from signserve.api.server.logs import start_logging
from signserve.errors import SignserveError
from signserve.runtime.providers import Provider
from signserve.settings import Settings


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


def uvicorn_config(app_factory: Callable[[], FastAPI], settings: Settings, workers: int = 1) -> uvicorn.Config:
    _check_tls(settings)
    return uvicorn.Config(
        app_factory,
        factory=True,
        workers=workers,
        log_config=None,
        access_log=False,
        ws_max_size=2 * settings.max_frame_bytes,  # the margin lets the protocol say why, before it closes
        ws_per_message_deflate=False,
        timeout_keep_alive=75,  # longer than clients and proxies keep one, or a request could meet a closing connection
        timeout_graceful_shutdown=REQUEST_GRACE_S + 2,  # ours comes first, and answers in JSON
        timeout_worker_healthcheck=60,  # a worker answers none while it imports
        ssl_certfile=settings.tls_cert,
        ssl_keyfile=settings.tls_key,
    )


def drain_on_signal(app: FastAPI) -> FastAPI:
    """Delays uvicorn's own handlers, which close websockets at once, until the streams have had their last captions.

    For the end of an app factory, which uvicorn calls on its event loop with those handlers in place.
    """
    loop = asyncio.get_running_loop()

    async def drain_and_exit(handler: Any, number: int) -> None:
        await app.state.context.drain()
        handler(number, None)

    def on_signal(handler: Any, number: int, _: object) -> None:
        asyncio.run_coroutine_threadsafe(drain_and_exit(handler, number), loop)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, partial(on_signal, signal.getsignal(number)))
    return app


def serve_on(listener: socket.socket, settings: Settings, on_ready: Callable[[Provider], None]) -> None:
    """Until SIGTERM or SIGINT."""
    start_logging(settings.log_level)
    app = create_app(settings)
    config = uvicorn_config(partial(drain_on_signal, app), settings)
    listener.listen(config.backlog)
    on_ready(app.state.context.engine.provider)
    uvicorn.Server(config).run([listener])


def _check_tls(settings: Settings) -> None:
    try:
        if settings.tls_cert:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(settings.tls_cert, settings.tls_key)
        elif settings.tls_key:
            raise ssl.SSLError("there is no certificate")
    except OSError as error:
        message = f"--tls-cert and --tls-key must name a PEM certificate and its key ({error})."
        raise SignserveError("bad_setting", message) from error
