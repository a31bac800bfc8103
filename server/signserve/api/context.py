"""What every route shares: the engine, the metrics, and the scheduler that keeps work off the event loop."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import perf_counter
from typing import Annotated, Protocol, TypeVar

from fastapi import Depends
from starlette.requests import HTTPConnection

from signserve.api.governor import Governor
from signserve.api.keys import Keys
from signserve.api.ledger import Bookkeeper, Books
from signserve.api.metrics import Metrics
from signserve.errors import SignserveError
from signserve.runtime.cores import usable_cores
from signserve.runtime.scheduler import Scheduler
from signserve.runtime.steps import Steps
from signserve.service.engine import Engine
from signserve.service.settings import Settings

T = TypeVar("T")

RESTARTING = SignserveError("restarting", "The server is restarting. Connect again in a moment.", 503)
_DRAIN_S = 8


class OpenStream(Protocol):
    def wind_up(self) -> None: ...


class Context:
    """`books` is where the metrics of several processes are added up."""

    def __init__(self, settings: Settings, books: Books | None = None) -> None:
        self.settings, self.metrics, self.governor = settings, Metrics(), Governor()
        self.keys = Keys([key.get_secret_value() for key in settings.api_key])
        self.engine = Engine(settings)
        for name, model in self.engine.catalogue.models.items():
            self.metrics.model_info.labels(name, model.provider).set(1)
        self.metrics.rate_share.set_function(lambda: self.governor.share(perf_counter()))
        self.bookkeeper = Bookkeeper(self.metrics.registry, books) if books else None
        threads = settings.threads or usable_cores()
        self.scheduler = Scheduler(threads, settings.batch_wait_ms / 1000, self.metrics.batch_ran)
        # Each file that is open holds a decoder's memory. Apart, so that a clip never queues behind long recordings.
        self._open_clips, self._open_recordings = asyncio.Semaphore(2 * threads), asyncio.Semaphore(4 * threads)
        self.streams: set[OpenStream] = set()
        self.draining = False
        self._uploads = 0

    async def for_clip(self, steps: Steps[T], *, long: bool = False) -> T:
        """Runs in the time that streams leave."""
        async with self._open_recordings if long else self._open_clips:
            result: T = await asyncio.wrap_future(self.scheduler.submit(steps, urgent=False).future)
        return result

    @contextmanager
    def place_in_queue(self) -> Iterator[None]:
        if self._uploads >= self.settings.max_queued_requests:
            raise SignserveError("busy", "Too many requests are waiting. Try again in a moment.", 503)
        self._uploads += 1
        try:
            with self.metrics.queue_depth.track_inprogress():
                yield
        finally:
            self._uploads -= 1

    async def drain(self) -> None:
        """Takes no more streams, and lets each open one send its last captions and close."""
        self.draining = True
        for stream in self.streams:
            stream.wind_up()
        with suppress(TimeoutError):
            async with asyncio.timeout(_DRAIN_S):
                while self.streams:
                    await asyncio.sleep(0.02)

    def close(self) -> None:
        self.scheduler.close()
        if self.bookkeeper:
            self.bookkeeper.close()


async def _context(connection: HTTPConnection) -> Context:
    context: Context = connection.app.state.context
    return context


Shared = Annotated[Context, Depends(_context)]
