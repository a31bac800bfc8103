"""The websocket `/stream`: who is let in, and how a stream ends."""

import asyncio
import logging
from contextlib import suppress
from time import perf_counter

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from pydantic import ValidationError

from signserve.api.access import TOKEN_PROTOCOL, from_another_site, stream_credential
from signserve.api.context import RESTARTING, Context, Shared
from signserve.api.conversation import Conversation, error_message, send
from signserve.api.failures import INTERNAL
from signserve.api.keys import Rights
from signserve.api.logs import REQUEST_ID_HEADER, begin_request, fields
from signserve.errors import SignserveError, explain
from signserve.schemas import Options
from signserve.service.live import LiveSession

_CLOSE_CODES = {"too_large": 1009, "internal": 1011, "restarting": 1012, "full": 1013}  # any other closes with 1008

router = APIRouter()
logger = logging.getLogger(__name__)


class StreamOptions(Options):
    keypoints: bool = False


@router.websocket("/stream")
async def stream(socket: WebSocket, context: Shared) -> None:
    start, request_id, ending = perf_counter(), begin_request(socket.headers), "cut_off"
    offered = socket.headers.get("sec-websocket-protocol", "").replace(",", " ").split()
    await socket.accept(
        TOKEN_PROTOCOL if TOKEN_PROTOCOL in offered else None, [(REQUEST_ID_HEADER.encode(), request_id.encode())]
    )
    conversation = Conversation(socket, context)
    try:
        with suppress(WebSocketDisconnect):
            error = await _fault_of(conversation, socket, context)
            ending = error.code if error else "closed"
            if error:
                context.metrics.streams_rejected.labels(error.code).inc()
                await send(socket, error_message(error, None, fatal=True))
            with suppress(RuntimeError):
                await socket.close(_CLOSE_CODES.get(ending, 1008) if error else 1000)
    finally:
        context.streams.discard(conversation)
        duration_ms = round(1000 * (perf_counter() - start))
        logger.info("stream", extra=fields(ending=ending, duration_ms=duration_ms, **conversation.tally))


async def _fault_of(conversation: Conversation, socket: WebSocket, context: Context) -> SignserveError | None:
    try:
        options = _admit(socket, context)
        context.streams.add(conversation)
        with context.metrics.streams_active.track_inprogress():
            session = await asyncio.to_thread(LiveSession, context.engine, options, echo_keypoints=options.keypoints)
            await conversation.run(session)
    except SignserveError as error:
        return error
    except WebSocketDisconnect:
        raise
    except Exception:
        logger.exception("A stream failed")
        return INTERNAL
    return None


def _admit(socket: WebSocket, context: Context) -> StreamOptions:
    if refusal := from_another_site(socket.headers, context.settings):
        raise refusal
    context.keys.require(Rights.RECOGNISE, stream_credential(socket))
    if context.draining:
        raise RESTARTING
    if len(context.streams) >= context.settings.max_streams or context.governor.is_full(perf_counter()):
        raise SignserveError("full", "The server has all the streams that it can take. Try again later.", 503)
    try:
        return StreamOptions.model_validate(dict(socket.query_params))
    except ValidationError as error:
        raise SignserveError("bad_request", f"{explain(error.errors())}.") from error
