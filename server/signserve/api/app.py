"""Puts the server together."""

import gc
import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware

from signserve import __version__
from signserve.api import access, clips, pages, recordings, status, stream, vocabularies
from signserve.api.context import Context
from signserve.api.failures import handle_failures
from signserve.api.ledger import Books
from signserve.api.logs import REQUEST_ID_HEADER
from signserve.api.middleware import Gate
from signserve.schemas import ErrorBody
from signserve.service.settings import Settings

mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise, and browsers then refuse the modules


def create_app(settings: Settings, books: Books | None = None) -> FastAPI:
    """Loads the networks and the models, and raises if any of them cannot be had."""
    context = Context(settings, books)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        gc.freeze()  # what is loaded by now stays, and a collection that walked it all would stall every stream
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
    for module in (clips, recordings, stream, vocabularies, status, access, pages):
        app.include_router(module.router)
    app.mount("/web", pages.WebFiles(directory=pages.WEB))
    app.add_middleware(Gate, context=context)
    if settings.allow_origin:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.allow_origin,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=[REQUEST_ID_HEADER, "retry-after"],
        )
    handle_failures(app)
    return app
