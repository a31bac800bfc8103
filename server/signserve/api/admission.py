"""Bounds on the requests that are arriving and waiting, such that slow or long ones cannot keep out the rest."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from time import perf_counter

from prometheus_client import Gauge

from signserve.errors import SignserveError

_HEAD_START_BYTES = 16 << 10  # so that an upload that has only just begun is not the slowest


def _busy() -> SignserveError:
    return SignserveError("busy", "Too many requests are waiting. Try again in a moment.", 503)


class RequestQueue:
    """Of requests whose files have arrived: `at_once` are worked on, and there are at most `limit` in all."""

    def __init__(self, limit: int, at_once: int, depth: Gauge) -> None:
        self._limit = limit
        self._turns = asyncio.Semaphore(at_once)
        self._depth = depth
        self._count = 0

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        if self._count >= self._limit:
            raise _busy()
        self._count += 1
        try:
            with self._depth.track_inprogress():
                async with self._turns:
                    yield
        finally:
            self._count -= 1


@dataclass(eq=False)
class Arrival:
    scope: asyncio.Timeout
    began_s: float = field(default_factory=perf_counter)
    received: int = 0

    def bytes_a_second(self) -> float:
        return (self.received + _HEAD_START_BYTES) / max(perf_counter() - self.began_s, 1e-6)


class Arrivals:
    """The uploads under way. When there are `limit` of them, a new one takes the place of the slowest."""

    def __init__(self, limit: int, depth: Gauge) -> None:
        self._limit = limit
        self._depth = depth
        self._open: set[Arrival] = set()

    @asynccontextmanager
    async def place(self) -> AsyncIterator[Arrival]:
        if len(self._open) >= self._limit:
            self._open.remove(slowest := min(self._open, key=Arrival.bytes_a_second))
            slowest.scope.reschedule(0)
        arrival = Arrival(asyncio.timeout(None))
        try:
            async with arrival.scope:
                self._open.add(arrival)
                with self._depth.track_inprogress():
                    yield arrival
        except TimeoutError:
            raise _busy() from None
        finally:
            self._open.discard(arrival)
