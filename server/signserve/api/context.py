"""What every route shares: the engine, the metrics, and the threads that keep work off the event loop."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Annotated, TypeVar

from fastapi import Depends
from starlette.requests import HTTPConnection

from signserve.api.metrics import Metrics
from signserve.errors import SignserveError
from signserve.runtime.cores import usable_cores
from signserve.service.engine import Engine
from signserve.service.settings import Settings

T = TypeVar("T")


class Context:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.metrics = settings, Metrics()
        self.engine = Engine(settings, self.metrics.network_ran)
        for name, model in self.engine.catalogue.models.items():
            self.metrics.model_info.labels(name, model.provider).set(1)
        cores = usable_cores()
        # Apart, so that a camera's frame never queues behind a long clip.
        self._clip_threads = ThreadPoolExecutor(cores, "clip")
        self._stream_threads = ThreadPoolExecutor(cores, "stream")
        self._uploads = 0
        self.streams = 0

    async def for_clip(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._clip_threads, work)

    async def for_stream(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._stream_threads, work)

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

    def close(self) -> None:
        self._clip_threads.shutdown()
        self._stream_threads.shutdown()


async def _context(connection: HTTPConnection) -> Context:
    context: Context = connection.app.state.context
    return context


Shared = Annotated[Context, Depends(_context)]
