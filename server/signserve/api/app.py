"""Puts the server together."""

import gc
import mimetypes
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from anyio.to_thread import current_default_thread_limiter
from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware

from signserve import __version__
from signserve.api.context import Context
from signserve.api.error_responses import handle_errors
from signserve.api.middleware import RequestMiddleware
from signserve.api.routes import caption, match, pages, practice, predict, status, tokens, vocabularies
from signserve.api.server.logs import REQUEST_ID_HEADER
from signserve.api.server.metrics import Exporter, Metrics
from signserve.api.stream import endpoint
from signserve.schemas import ErrorBody
from signserve.settings import Settings

ROUTERS = [each.router for each in (predict, match, caption, practice, endpoint, vocabularies, status, tokens, pages)]
_SWITCH_INTERVAL_S = 0.0005  # the longest that a thread in plain Python keeps a frame waiting for its lock
_BLOCKING_THREADS = 8  # for the disk; each reserves some 70 MB of address space

mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise, and browsers then refuse the modules
mimetypes.add_type("text/plain", ".ts")  # declarations, which would pass for MPEG video


def create_app(settings: Settings, exporter: Callable[[Metrics], Exporter] = Exporter) -> FastAPI:
    """Loads the networks and the models, and raises if any of them cannot be had."""
    context = Context(settings, exporter)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        gc.freeze()  # what is loaded by now stays, and a collection that walked it all would stall every stream
        sys.setswitchinterval(_SWITCH_INTERVAL_S)
        current_default_thread_limiter().total_tokens = _BLOCKING_THREADS
        yield
        await context.drain()
        context.close()

    app = FastAPI(
        title="signserve",
        summary="Recognises signs in clips and live streams.",
        version=__version__,
        lifespan=lifespan,
        docs_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        redoc_url=None,
        responses={"4XX": {"model": ErrorBody}, "5XX": {"model": ErrorBody}},
    )
    app.state.context = context
    for router in ROUTERS:
        app.include_router(router)
    app.mount("/web", pages.WebFiles(directory=pages.WEB))
    app.add_middleware(RequestMiddleware, context=context)
    if settings.allow_origin:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.allow_origin,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=[REQUEST_ID_HEADER, "retry-after"],
        )
    handle_errors(app)
    return app
