"""An admitted stream. One task reads into a queue and another works through it, so reading never waits."""

import asyncio
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from time import perf_counter
from typing import TypeVar

from fastapi import WebSocket, WebSocketDisconnect
from fastapi.concurrency import run_in_threadpool

from signserve.api.context import Context
from signserve.api.rights import Rights
from signserve.api.stream.load import LATE_S, QueueingDelay
from signserve.api.stream.message_queue import MessageQueue, Received, Shutdown
from signserve.api.stream.tally import StreamTally
from signserve.captioning.corrections import parse_correction
from signserve.captioning.session import Outcome, StreamSession
from signserve.errors import SignserveError, restarting
from signserve.protocol import (
    Ack,
    ConfigureMessage,
    ControlMessage,
    Corrected,
    CorrectMessage,
    Error,
    Flushed,
    FrameMessage,
    Notice,
    Rate,
    ServerMessage,
    frames_in,
    is_batch,
    may_be_keypoints,
    parse_client_message,
)
from signserve.runtime.network import CPU
from signserve.runtime.steps import Steps

T = TypeVar("T")

_SEND_TIMEOUT_S = 20
_EAGER_S = 0.003  # a frame that follows the last, or its answer, this closely is from a client that waits for us


async def send_last(socket: WebSocket, message: ServerMessage) -> None:
    """For when no `Connection` keeps watch."""
    try:
        async with asyncio.timeout(_SEND_TIMEOUT_S):
            await socket.send_text(message.model_dump_json())
    except (TimeoutError, RuntimeError) as error:  # a client that never reads, or has gone
        raise WebSocketDisconnect from error


class Connection:
    """It has the `rights` that it was opened with, though their token may expire."""

    def __init__(
        self,
        socket: WebSocket,
        context: Context,
        session: StreamSession,
        rights: Rights,
        tally: StreamTally,
        *,
        echo_keypoints: bool,
    ) -> None:
        self._socket = socket
        self._context = context
        self._metrics = context.metrics
        self._session = session
        self._rights = rights
        self._tally = tally
        self._echo_keypoints = echo_keypoints
        self._following = ExitStack()  # of the session's vocabulary
        self._queue = MessageQueue()
        self._queueing_delay = QueueingDelay()
        self._opened_s = self._received_s = self._active_s = perf_counter()
        self._is_live = True
        self._was_late = False  # whether the last frame was kept waiting by other streams
        self._sending_since_s = math.inf

    async def run(self, warnings: list[Notice]) -> None:
        """`warnings` go with `ready`. Returns when the client asks to close; any other ending raises."""
        self._follow()
        jobs = (
            self._work(warnings),
            self._read(),
            self._end_when_idle(),
            self._end_when_unread(),
            self._end_at_shutdown(),
        )
        tasks = [asyncio.create_task(job) for job in jobs]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            self._following.close()
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            self._metrics.queue_depth.dec(self._queue.clear())
            await asyncio.to_thread(self._session.close)

    async def _end_when_idle(self) -> None:
        max_idle_s = self._context.settings.max_idle_seconds
        while (left_s := self._received_s + max_idle_s - perf_counter()) > 0:
            await asyncio.sleep(left_s)
        raise SignserveError("idle", f"Nothing came for {max_idle_s:g} s. Send a keepalive to hold a stream open.")

    async def _end_when_unread(self) -> None:
        """One timer for the stream, since one for each message would cost as much as sending it."""
        while (left_s := self._sending_since_s + _SEND_TIMEOUT_S - perf_counter()) > 0:
            await asyncio.sleep(min(left_s, _SEND_TIMEOUT_S))
        raise WebSocketDisconnect

    async def _send(self, *messages: ServerMessage) -> None:
        self._sending_since_s = self._active_s = perf_counter()
        try:
            for message in messages:
                await self._socket.send({"type": "websocket.send", "text": message.model_dump_json()})
        except RuntimeError as error:  # the client has gone
            raise WebSocketDisconnect from error
        self._sending_since_s = math.inf

    async def _end_at_shutdown(self) -> None:
        """Leaves the ending itself to `_work`, after the frames that wait and the last captions."""
        await self._context.draining.wait()
        self._enqueue(Received(Shutdown(), perf_counter()))
        await asyncio.Future()

    async def _read(self) -> None:
        settings = self._context.settings
        while True:
            await self._queue.wait_for_room()
            event = await self._socket.receive()
            self._received_s = now_s = perf_counter()
            if event["type"] == "websocket.disconnect":
                raise WebSocketDisconnect
            data = event["bytes"] if event.get("text") is None else event["text"]
            if len(data) > settings.max_frame_bytes:
                raise SignserveError("too_large", f"A frame may have {settings.max_frame_bytes:,} bytes.", 413)
            ticker = self._context.batch_ticker if is_batch(data) else self._context.ticker
            tick_s = ticker.period_s(id(self), now_s) if self._is_live and may_be_keypoints(data) else 0
            if tick_s and now_s - self._active_s > _EAGER_S:
                await ticker.wait()
            self._active_s = perf_counter()
            try:
                message = parse_client_message(data, 1000 * (now_s - self._opened_s), settings.max_json_depth)
            except SignserveError as error:
                self._enqueue(Received(error, now_s))
                continue
            if not (isinstance(message, ControlMessage) and message.type == "keepalive"):
                self._enqueue(Received(message, now_s, tick_s))

    def _enqueue(self, received: Received) -> None:
        if not isinstance(received.message, ControlMessage | ConfigureMessage | CorrectMessage | Shutdown):
            self._session.rate.frame_received()
        if dropped := self._queue.put(received):
            self._session.rate.frame_answered()
            self._tally.frame("dropped", dropped)
        else:
            self._metrics.queue_depth.inc()

    async def _work(self, warnings: list[Notice]) -> None:
        await self._send(self._session.ready(warnings), *self._new_rate())
        while True:
            received = await self._queue.get()
            try:
                match received.message:
                    case SignserveError() as error:
                        self._session.rate.frame_answered()
                        await self._send(self._refusal(error, None))
                    case Shutdown():
                        await self._send(*await self._flush(received, always_urgent=True))
                        raise restarting()
                    case ControlMessage(kind):
                        await self._send(*await self._flush(received), Flushed())
                        if kind == "close":
                            return
                    case ConfigureMessage() as message:
                        await self._configure(message, received)
                    case CorrectMessage() as message:
                        await self._correct(message, received)
                    case message:
                        await self._handle_frames(frames_in(message), received)
            finally:
                self._metrics.queue_depth.dec()

    async def _handle_frames(self, frames: Sequence[FrameMessage], received: Received) -> None:
        """Each bad frame gets its error. Of the others, only the message's last gets an `ack`."""
        answers: list[ServerMessage] = []
        caused: list[ServerMessage] = []
        for frame in frames:
            try:
                caused += await self._handle_frame(frame, received)
            except SignserveError as error:
                if error.code == "bad_grammar":  # which no later frame can mend
                    raise
                answers.append(self._refusal(error, frame.t_ms))
            else:
                answers += [self._ack(frame, received)] if frame is frames[-1] else []
        self._session.rate.frame_answered()
        await self._send(*answers, *caused, *self._new_rate())

    async def _handle_frame(self, frame: FrameMessage, received: Received) -> list[ServerMessage]:
        session = self._session
        is_skipped = session.skip(frame, is_overtaken=self._was_late and self._queue.picture_is_next)
        self._was_late = False  # or a flood could overtake every frame
        outcome = Outcome(False, []) if is_skipped else await self._run(session.push(frame), received)
        self._tally.stream_ms = frame.t_ms or 0
        self._tally.unseen_for(session.unseen_ms)
        self._tally.frame("used" if outcome.used else "skipped")
        if outcome.messages:
            self._tally.messages(outcome.messages, received.arrived_s)
        self._metrics.record(session.stopwatch)
        return outcome.messages

    def _ack(self, frame: FrameMessage, received: Received) -> Ack:
        self._metrics.frame_latency.observe(perf_counter() - received.arrived_s)
        keypoints = self._session.latest_keypoints() if self._echo_keypoints else None
        return Ack(t_ms=frame.t_ms, dropped=self._queue.dropped, keypoints=keypoints)

    def _refusal(self, error: SignserveError, t_ms: float | None) -> Error:
        self._tally.frame("invalid")
        return Error.of(error, t_ms, fatal=False)

    async def _configure(self, message: ConfigureMessage, received: Received) -> None:
        """All that can fail comes first, so that an error changes nothing."""
        try:
            with self._holding_frames(received):
                configuration = await asyncio.to_thread(self._session.configuration.changed, message)
                self._context.require_sight(self._rights, configuration.options.vocabulary)
                pipeline = await self._context.pipeline(configuration)
        except SignserveError as error:
            return await self._send(Error.of(error, fatal=False, request="configure"))
        fps = self._session.rate.target_fps
        messages = await self._run(self._session.configure(pipeline, configuration), received)
        self._follow()
        self._tally.messages(messages, received.arrived_s)
        new_fps = self._session.rate.target_fps
        await self._send(*messages, *([] if new_fps == fps else [Rate(fps=new_fps)]))

    async def _correct(self, message: CorrectMessage, received: Received) -> None:
        context, options = self._context, self._session.configuration.options
        try:
            with self._holding_frames(received):
                if not self._rights.teaches_any:
                    self._rights.require_teaching(options.vocabulary)
                name = context.engine.teachable(options)
                self._rights.require_teaching(name)
                work = context.engine.review_correction(options, self._session.recent, parse_correction(message))
                reviewed = await context.run(work)
                taught = await run_in_threadpool(context.engine.teach, name, reviewed, context.quota_for(self._rights))
        except SignserveError as error:
            return await self._send(Error.of(error, fatal=False, request="correct"))
        await self._send(Corrected(**dict(taught)))

    @contextmanager
    def _holding_frames(self, received: Received) -> Iterator[None]:
        """The frames that wait meanwhile are no sign of a busy server."""
        begun_s = perf_counter()
        try:
            yield
        finally:
            self._queueing_delay(received.arrived_s, perf_counter() - begun_s, perf_counter())

    def _follow(self) -> None:
        self._following.close()
        self._following.enter_context(self._context.engine.following(self._session.pipeline))

    async def _flush(self, received: Received, *, always_urgent: bool = False) -> list[ServerMessage]:
        messages = await self._run(self._session.flush(), received, always_urgent=always_urgent)
        self._tally.messages(messages, received.arrived_s)
        return messages

    async def _run(self, steps: Steps[T], received: Received, *, always_urgent: bool = False) -> T:
        live = self._is_live = self._session.rate.keeps_to_the_clock(received.arrived_s)
        worked_s = 0.0
        result: T
        try:
            call = next(steps)  # most keypoints need no more than this, which costs less than a trip to another thread
        except StopIteration as done:
            result = done.value
        else:
            scheduler = self._context.scheduler
            on_loop = received.tick_s > 0 and self._session.pipeline.provider == CPU
            job = scheduler.submit(steps, call, urgent=live or always_urgent, hold=on_loop)
            if on_loop:  # after the rest of the tick's frames, whose calls then come together
                asyncio.get_running_loop().call_soon(scheduler.run_held)
            result = await asyncio.wrap_future(job.future)
            worked_s = job.worked_s
        now_s = perf_counter()
        delay_s = max(self._queueing_delay(received.arrived_s, worked_s, now_s) - received.tick_s, 0)
        self._was_late = delay_s > LATE_S
        if live:
            self._context.load.record(delay_s, now_s, used_a_thread=worked_s > 0)
        return result

    def _new_rate(self) -> list[Rate]:
        rate = self._session.rate
        return [Rate(fps=rate.target_fps)] if rate.set_target(self._context.load.rate_share(perf_counter())) else []
