"""The websocket `/stream`: who is let in, and how a stream ends."""

import logging
from contextlib import suppress
from time import perf_counter

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from pydantic import ValidationError

from signserve.api.access import TOKEN_PROTOCOL, forwarded, from_another_site, stream_credential
from signserve.api.context import Context, Shared
from signserve.api.error_responses import INTERNAL
from signserve.api.guards import rights_of
from signserve.api.rights import Rights
from signserve.api.server.logs import REQUEST_ID_HEADER, begin_request, fields
from signserve.api.stream.connection import Connection, send_last
from signserve.api.stream.tally import StreamTally
from signserve.captioning.configuration import Configuration
from signserve.captioning.session import StreamSession
from signserve.errors import SignserveError, explain, restarting
from signserve.option_names import unknown_options
from signserve.protocol import Error
from signserve.schemas import LISTED_OPTIONS, Options

_CLOSE_CODES = {"too_large": 1009, "internal": 1011, "restarting": 1012, "full": 1013}  # any other closes with 1008

router = APIRouter()
logger = logging.getLogger(__name__)


class StreamOptions(Options):
    keypoints: bool = False


@router.websocket("/stream")
async def stream(socket: WebSocket, context: Shared) -> None:
    start = perf_counter()
    request_id = begin_request(socket.headers)
    ending = "cut_off"
    offered = socket.headers.get("sec-websocket-protocol", "").replace(",", " ").split()
    await socket.accept(
        TOKEN_PROTOCOL if TOKEN_PROTOCOL in offered else None, [(REQUEST_ID_HEADER.encode(), request_id.encode())]
    )
    tally = StreamTally(context.metrics)
    context.open_streams += 1
    try:
        with suppress(WebSocketDisconnect):
            error = await _serve(socket, context, tally)
            ending = error.code if error else "closed"
            if error:
                context.metrics.streams_rejected.labels(error.code).inc()
                await send_last(socket, Error.of(error, fatal=True))
            with suppress(RuntimeError):
                await socket.close(_CLOSE_CODES.get(ending, 1008) if error else 1000)
    finally:
        context.open_streams -= 1
        tally.unseen_for(0)
        duration_ms = round(1000 * (perf_counter() - start))
        logger.info("stream", extra=fields(ending=ending, duration_ms=duration_ms, **tally.frames))


async def _serve(socket: WebSocket, context: Context, tally: StreamTally) -> SignserveError | None:
    """The error that ends the stream, unless its client closes it."""
    try:
        rights, options = _admit(socket, context)
        with context.admitted_stream():
            configuration = Configuration(options)
            pipeline = await context.pipeline(configuration)
            session = StreamSession(pipeline, configuration, context.settings, may_correct=rights.teaches_any)
            connection = Connection(socket, context, session, rights, tally, echo_keypoints=options.keypoints)
            await connection.run(unknown_options(socket.query_params, options))
    except SignserveError as error:
        return error
    except WebSocketDisconnect:
        raise
    except Exception:
        logger.exception("A stream failed")
        return INTERNAL
    return None


def _admit(socket: WebSocket, context: Context) -> tuple[Rights, StreamOptions]:
    if refusal := forwarded(socket.headers, context.settings) or from_another_site(socket.headers, context.settings):
        raise refusal
    rights = rights_of(socket, context, stream_credential(socket))
    if context.draining.is_set():
        raise restarting()
    if context.admitted_streams >= context.settings.max_streams or context.load.is_overloaded(perf_counter()):
        raise SignserveError("full", "The server has all the streams that it can take. Try again later.", 503)
    if "grammar" in (query := socket.query_params):
        raise SignserveError("bad_request", 'A grammar is no query option. Send {"type": "configure", "grammar": …}.')
    try:
        return rights, StreamOptions.model_validate({**query, **{name: query.getlist(name) for name in LISTED_OPTIONS}})
    except ValidationError as error:
        raise SignserveError("bad_request", f"{explain(error.errors())}.") from error
