"""An admitted stream. One task reads into an inbox and another works through it, so reading never waits."""

import asyncio
import json
from collections import Counter
from time import perf_counter
from typing import TypeVar

from fastapi import WebSocket, WebSocketDisconnect

from signserve import protocol
from signserve.api.context import RESTARTING, Context
from signserve.api.inbox import Inbox, Letter, open_letter
from signserve.api.pace import Pace
from signserve.errors import SignserveError
from signserve.keypoints.json_format import is_time
from signserve.runtime.steps import Steps
from signserve.service.live import LiveSession, Message

T = TypeVar("T")

_SEND_TIMEOUT_S = 20
_encode = json.JSONEncoder(separators=(",", ":")).encode


async def send(socket: WebSocket, *messages: Message) -> None:
    try:
        async with asyncio.timeout(_SEND_TIMEOUT_S):
            for message in messages:
                await socket.send_text(_encode(message))
    except (TimeoutError, RuntimeError) as error:  # a client that never reads, or has gone
        raise WebSocketDisconnect from error


def error_message(error: SignserveError, t_ms: float | None, *, fatal: bool) -> Message:
    return {"type": "error", "code": error.code, "message": error.message, "t_ms": t_ms, "fatal": fatal}


class Conversation:
    """`tally` counts the frames by what became of them."""

    def __init__(self, socket: WebSocket, context: Context) -> None:
        self._socket, self._context, self._metrics = socket, context, context.metrics
        self._opened_s = self._heard_s = perf_counter()
        self._inbox, self._pace = Inbox(), Pace(self._opened_s)
        self._now_ms, self._share = 0.0, 1.0
        self.tally: Counter[str] = Counter()

    def wind_up(self) -> None:
        """The frames that wait are dealt with, the last captions are sent, and the stream ends."""
        self._inbox.put(Letter("restart", None, None, perf_counter()))
        self._metrics.queue_depth.inc()

    async def run(self, session: LiveSession) -> None:
        """Returns when the client asks to close. Any other ending raises."""
        tasks = [asyncio.create_task(each) for each in (self._work(session), self._read(), self._watch())]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            self._metrics.queue_depth.dec(self._inbox.clear())
            await asyncio.to_thread(session.captioning.close)

    async def _watch(self) -> None:
        most_s = self._context.settings.max_idle_seconds
        while (left_s := self._heard_s + most_s - perf_counter()) > 0:
            await asyncio.sleep(left_s)
        raise SignserveError("idle", f"Nothing came for {most_s:g} s. Send a keepalive to hold a stream open.")

    async def _read(self) -> None:
        settings = self._context.settings
        while True:
            await self._inbox.room()
            event, self._heard_s = await self._socket.receive(), perf_counter()
            if event["type"] == "websocket.disconnect":
                raise WebSocketDisconnect
            data = event["bytes"] if event.get("text") is None else event["text"]
            if len(data) > settings.max_frame_bytes:
                raise SignserveError("too_large", f"A frame may have {settings.max_frame_bytes:,} bytes.", 413)
            letter = open_letter(data, self._heard_s, self._opened_s, settings.max_json_depth)
            if letter is None:
                continue
            if letter.kind not in ("flush", "close"):
                self._pace.arrived()
            if self._inbox.put(letter):
                self._pace.answered()
                self._count("dropped")
            else:
                self._metrics.queue_depth.inc()

    async def _work(self, session: LiveSession) -> None:
        ready = {
            "type": "ready",
            "protocol": protocol.VERSION,
            "model": session.captioning.model.manifest.name,
            "fps": session.captioning.fps,
            "max_frame_bytes": self._context.settings.max_frame_bytes,
        }
        await send(self._socket, ready, *self._new_rate(session))
        while True:
            letter = await self._inbox.get()
            try:
                if letter.kind in ("picture", "keypoints", "invalid"):
                    await self._frame(session, letter)
                    continue
                messages = await self._schedule(session.flush(), letter)
                self._count_captions(messages, letter)
                if letter.kind == "restart":
                    await send(self._socket, *messages)
                    raise RESTARTING
                await send(self._socket, *messages, {"type": "flushed"})
                if letter.kind == "close":
                    return
            finally:
                self._metrics.queue_depth.dec()

    async def _frame(self, session: LiveSession, letter: Letter) -> None:
        try:
            if letter.kind == "invalid":
                raise letter.content
            obeys = self._pace.step_s * session.captioning.fps * self._share > 0.9
            session.economise(self._share if self._pace.impatient or obeys else 1, thin=self._pace.impatient)
            outcome = session.pass_over(letter.content) or await self._schedule(session.push(letter.content), letter)
        except SignserveError as error:
            self._pace.answered()
            self._count("invalid")
            await send(self._socket, error_message(error, letter.t_ms if is_time(letter.t_ms) else None, fatal=False))
            return
        self._pace.answered()
        self._now_ms = letter.t_ms
        self._count("used" if outcome.used else "skipped")
        self._count_captions(outcome.messages, letter)
        self._metrics.frame_latency.observe(perf_counter() - letter.arrived_s)
        self._metrics.record(session.stopwatch)
        ack = {"type": "ack", "t_ms": letter.t_ms, "dropped": self._inbox.dropped}
        ack = ack if outcome.keypoints is None else {**ack, "keypoints": outcome.keypoints}
        await send(self._socket, ack, *outcome.messages, *self._new_rate(session))

    async def _schedule(self, steps: Steps[T], letter: Letter) -> T:
        live, worked_s = self._pace.is_live(letter.t_ms, letter.arrived_s), 0.0
        result: T
        try:
            call = next(steps)  # most keypoints need no more than this, which costs less than a trip to another thread
        except StopIteration as done:
            result = done.value
        else:
            job = self._context.scheduler.submit(steps, call, urgent=live or letter.kind == "restart")
            result, worked_s = await asyncio.wrap_future(job.future), job.worked_s
        now_s = perf_counter()
        waited_s = self._pace.waited_s(letter.arrived_s, worked_s, now_s)
        if live and (worked_s or self._context.governor.wants_light_frames(now_s)):
            self._context.governor.note(waited_s, now_s)
        return result

    def _new_rate(self, session: LiveSession) -> list[Message]:
        before, self._share = self._share, self._context.governor.share(perf_counter())
        return [] if self._share == before else [{"type": "rate", "fps": round(session.captioning.fps * self._share)}]

    def _count(self, outcome: str) -> None:
        self.tally[outcome] += 1
        self._metrics.frames[outcome].inc()

    def _count_captions(self, messages: list[Message], cause: Letter) -> None:
        for message in messages:
            if message["type"] in ("partial", "final"):
                self._metrics.captions.labels(message["type"]).inc()
            if message["type"] == "final":
                waited_s = max(self._now_ms - message["end_ms"], 0) / 1000
                self._metrics.caption_delay.observe(waited_s + perf_counter() - cause.arrived_s)
                self._metrics.exits.labels(message["exit_layer"]).inc()
