"""The websocket `/stream`. One task reads into an inbox and another works through it, so reading never waits."""

import asyncio
import json
import logging
from contextlib import suppress
from functools import partial
from time import perf_counter

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from pydantic import ValidationError

from signserve.api.context import Context, Shared
from signserve.api.failures import INTERNAL
from signserve.api.inbox import Inbox, Letter, open_letter
from signserve.api.middleware import from_another_site
from signserve.errors import SignserveError, explain
from signserve.keypoints.json_format import is_time
from signserve.service.live import LiveSession, Message
from signserve.service.schemas import Options

PROTOCOL = 1
_CLOSE_CODES = {"too_large": 1009, "internal": 1011, "full": 1013}  # any other fatal error closes with 1008
_SEND_TIMEOUT_S = 20

router = APIRouter()
logger = logging.getLogger(__name__)


class StreamOptions(Options):
    keypoints: bool = False


@router.websocket("/stream")
async def stream(socket: WebSocket, context: Shared) -> None:
    await socket.accept()
    with suppress(WebSocketDisconnect):
        await _Connection(socket, context).run()


class _Connection:
    def __init__(self, socket: WebSocket, context: Context) -> None:
        self._socket, self._context, self._metrics = socket, context, context.metrics
        self._inbox = Inbox()
        self._now_ms = 0.0

    async def run(self) -> None:
        context = self._context
        context.streams += 1
        try:
            with self._metrics.streams_active.track_inprogress():
                await self._converse(await self._admit())
            await self._close(1000)
        except SignserveError as error:
            await self._end(error)
        except WebSocketDisconnect:
            raise
        except Exception:
            logger.exception("A stream failed")
            await self._end(INTERNAL)
        finally:
            context.streams -= 1

    async def _admit(self) -> LiveSession:
        context = self._context
        if refusal := from_another_site(self._socket.headers, context.settings.allow_origin):
            raise refusal
        if context.streams > context.settings.max_streams:
            raise SignserveError("full", "The server has all the streams that it can take. Try again later.", 503)
        try:
            options = StreamOptions.model_validate(dict(self._socket.query_params))
        except ValidationError as error:
            raise SignserveError("bad_request", f"{explain(error.errors())}.") from error
        return await asyncio.to_thread(LiveSession, context.engine, options, echo_keypoints=options.keypoints)

    async def _converse(self, session: LiveSession) -> None:
        ready = {"protocol": PROTOCOL, "model": session.captioning.model.manifest.name, "fps": session.captioning.fps}
        await self._send({"type": "ready", **ready, "max_frame_bytes": self._context.settings.max_frame_bytes})
        tasks = [asyncio.create_task(self._read()), asyncio.create_task(self._work(session))]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            self._metrics.queue_depth.dec(len(self._inbox))
            await asyncio.to_thread(session.captioning.close)

    async def _read(self) -> None:
        settings, opened_s = self._context.settings, perf_counter()
        while True:
            try:
                async with asyncio.timeout(settings.max_idle_seconds):
                    event = await self._socket.receive()
            except TimeoutError:
                message = f"Nothing came for {settings.max_idle_seconds:g} s. Send a keepalive to hold a stream open."
                raise SignserveError("idle", message) from None
            if event["type"] == "websocket.disconnect":
                raise WebSocketDisconnect
            data = event["bytes"] if event.get("text") is None else event["text"]
            if len(data) > settings.max_frame_bytes:
                raise SignserveError("too_large", f"A frame may have {settings.max_frame_bytes:,} bytes.", 413)
            if letter := open_letter(data, perf_counter(), opened_s):
                dropped = await self._inbox.put(letter)
                (self._metrics.frames.labels("dropped") if dropped else self._metrics.queue_depth).inc()

    async def _work(self, session: LiveSession) -> None:
        while True:
            letter = await self._inbox.get()
            try:
                if letter.kind not in ("flush", "close"):
                    await self._frame(session, letter)
                    continue
                await self._publish(await self._context.for_stream(session.flush), letter)
                await self._send({"type": "flushed"})
                if letter.kind == "close":
                    return
            finally:
                self._metrics.queue_depth.dec()

    async def _frame(self, session: LiveSession, letter: Letter) -> None:
        try:
            if letter.kind == "invalid":
                raise letter.content
            outcome = await self._context.for_stream(partial(session.push, letter.content))
        except SignserveError as error:
            self._metrics.frames.labels("invalid").inc()
            await self._send(_error_message(error, letter.t_ms if is_time(letter.t_ms) else None, fatal=False))
            return
        self._now_ms = letter.t_ms
        ack = {"type": "ack", "t_ms": letter.t_ms, "dropped": self._inbox.dropped}
        await self._send(ack if outcome.keypoints is None else {**ack, "keypoints": outcome.keypoints})
        self._metrics.frames.labels("used" if outcome.used else "skipped").inc()
        self._metrics.frame_latency.observe(perf_counter() - letter.arrived_s)
        self._metrics.record(session.stopwatch)
        await self._publish(outcome.messages, letter)

    async def _publish(self, messages: list[Message], cause: Letter) -> None:
        for message in messages:
            await self._send(message)
            if message["type"] in ("partial", "final"):
                self._metrics.captions.labels(message["type"]).inc()
            if message["type"] == "final":
                waited_s = max(self._now_ms - message["end_ms"], 0) / 1000
                self._metrics.caption_delay.observe(waited_s + perf_counter() - cause.arrived_s)
                self._metrics.exits.labels(message["exit_layer"]).inc()

    async def _end(self, error: SignserveError) -> None:
        self._metrics.streams_rejected.labels(error.code).inc()
        await self._send(_error_message(error, None, fatal=True))
        await self._close(_CLOSE_CODES.get(error.code, 1008))

    async def _send(self, message: Message) -> None:
        try:
            async with asyncio.timeout(_SEND_TIMEOUT_S):
                await self._socket.send_text(json.dumps(message, separators=(",", ":")))
        except (TimeoutError, RuntimeError) as error:  # a client that never reads, or has gone
            raise WebSocketDisconnect from error

    async def _close(self, code: int) -> None:
        with suppress(RuntimeError):
            await self._socket.close(code)


def _error_message(error: SignserveError, t_ms: float | None, *, fatal: bool) -> Message:
    return {"type": "error", "code": error.code, "message": error.message, "t_ms": t_ms, "fatal": fatal}
