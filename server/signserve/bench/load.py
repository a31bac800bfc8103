"""Plays a number of streams at once, as well-behaved clients, and measures what they get."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from time import perf_counter

import numpy as np
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, WebSocketException

from signserve.bench.footage import Footage
from signserve.errors import SignserveError
from signserve.protocol import Ack, CaptionMessage, ControlMessage, Error, Rate, Ready, parse_server_message

_LAST_ANSWERS_S = 30
_GOLDEN = 0.618034  # evenly spaced starts would put many cameras in step at some frame rates


@dataclass(frozen=True)
class Result:
    """Latency is from sending a frame to its `ack`. `fps` is the mean rate of frames dealt with, for one stream."""

    streams: int
    p50_ms: float | None
    p95_ms: float | None
    p99_ms: float | None
    dropped_percent: float
    fps: float
    refused: int
    captions: int


@dataclass
class _Stream:
    fps: float = 0
    sent_s: dict[float, float] = field(default_factory=dict)
    latencies_s: list[float] = field(default_factory=list)
    captions: int = 0
    refused: bool = False


async def measure(url: str, key: str | None, footage: Footage, count: int, seconds: float) -> Result:
    """The streams start within the first second, each at another place in the footage."""
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    opened = partial(connect, url, additional_headers=headers, compression=None, proxy=None)
    played = [_play(opened, footage, n / count, n * _GOLDEN % 1, seconds) for n in range(count)]
    streams = await asyncio.gather(*played)
    latencies = 1000 * np.array([each for stream in streams for each in stream.latencies_s])
    p50, p95, p99 = np.percentile(latencies, [50, 95, 99]).round(1).tolist() if len(latencies) else [None] * 3
    unanswered = sum(len(stream.sent_s) for stream in streams)
    return Result(
        streams=count,
        p50_ms=p50,
        p95_ms=p95,
        p99_ms=p99,
        dropped_percent=round(100 * unanswered / max(unanswered + len(latencies), 1), 2),
        fps=round(len(latencies) / count / seconds, 1),
        refused=sum(stream.refused for stream in streams),
        captions=sum(stream.captions for stream in streams),
    )


def most_held(holds: Callable[[int], bool]) -> int:
    """Doubles the number of streams until they are not held, and then closes in, to within a tenth."""
    low, high = 0, 4
    while holds(high):
        low, high = high, 2 * high
    while high - low > max(1, low // 10):
        middle = (low + high) // 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low


async def _play(opened: partial[connect], footage: Footage, place: float, delay_s: float, seconds: float) -> _Stream:
    stream = _Stream()
    await asyncio.sleep(delay_s)
    try:
        async with opened() as socket:
            _receive(stream, await socket.recv())
            sending = asyncio.create_task(_send(socket, stream, footage, place * footage.t_ms[-1], seconds))
            try:
                async with asyncio.timeout(seconds + _LAST_ANSWERS_S):
                    async for text in socket:
                        _receive(stream, text)
            finally:
                sending.cancel()
    except (ConnectionClosed, TimeoutError):
        stream.refused = True
    except (OSError, WebSocketException) as error:
        raise SignserveError("offline", f"The server cannot be reached ({error}). Check --url.") from error
    return stream


async def _send(socket: ClientConnection, stream: _Stream, footage: Footage, place_ms: float, seconds: float) -> None:
    start_s = perf_counter()
    t_ms = 0.0
    with suppress(ConnectionClosed):
        while stream.fps and t_ms < 1000 * seconds - 1:
            await asyncio.sleep(start_s + t_ms / 1000 - perf_counter())
            # From when it was due, so that a stall of this program counts against the result and not for it.
            stream.sent_s[t_ms] = min(start_s + t_ms / 1000, perf_counter())
            await socket.send(footage.message(place_ms + t_ms, t_ms))
            t_ms += 1000 / stream.fps
        await socket.send(ControlMessage("close").encode())


def _receive(stream: _Stream, text: str | bytes) -> None:
    match parse_server_message(text):
        case Ack(t_ms=float(t_ms)):
            stream.latencies_s.append(perf_counter() - stream.sent_s.pop(t_ms))
        case Ready(fps=fps) | Rate(fps=fps):
            stream.fps = fps
        case CaptionMessage(type="final"):
            stream.captions += 1
        case Error(code="full" | "restarting"):
            stream.refused = True
        case Error(code=code, message=message):
            raise SignserveError(code, message)
