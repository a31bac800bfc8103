"""What every route shares: the engine, the metrics, and the scheduler that keeps work off the event loop."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import perf_counter
from typing import Annotated, Any, TypeVar

from fastapi import Depends
from starlette.requests import HTTPConnection

from signserve import __version__
from signserve.api.admission import Arrivals, RequestQueue
from signserve.api.interruption import OpenRequests
from signserve.api.keys import Keys
from signserve.api.rights import Rights
from signserve.api.server.metrics import Exporter, Metrics
from signserve.api.stream.load import ServerLoad
from signserve.api.stream.ticker import BATCH_TICKS, TICK_S, Ticker
from signserve.captioning.configuration import Configuration
from signserve.captioning.pipeline import CaptionPipeline
from signserve.engine import Engine, Work
from signserve.recognition.model import Model
from signserve.runtime.cores import usable_cores
from signserve.runtime.scheduler import BATCH_WAIT_S, Scheduler
from signserve.schemas import VocabularySummary
from signserve.settings import Settings
from signserve.vocabulary.snapshots import Snapshot
from signserve.vocabulary.store import Quota

T = TypeVar("T")

_DRAIN_S = 8
REQUEST_GRACE_S = 10


class Context:
    """`open_streams` also counts those that are being refused or closed, which `admitted_streams` does not."""

    def __init__(self, settings: Settings, exporter: Callable[[Metrics], Exporter]) -> None:
        self.settings = settings
        self.keys = Keys([key.get_secret_value() for key in settings.api_key])
        self.load = ServerLoad()
        self.metrics = Metrics(lambda: self.load.rate_share(perf_counter()))
        self.engine = Engine(settings, lambda steps: self.scheduler.submit(steps, urgent=False).future.result())
        self.engine.load()
        for model in self.engine.models:
            self.metrics.model_info.labels(model.manifest.name, model.provider, __version__).set(1)
        speller = self.engine.models.speller
        self.metrics.model_info.labels(speller.manifest.name, speller.provider, __version__).set(1)
        self.exporter = exporter(self.metrics)
        threads = settings.threads or usable_cores()
        wait_s, period_s = BATCH_WAIT_S, TICK_S
        if settings.batch_wait_ms is not None:
            wait_s = period_s = settings.batch_wait_ms / 1000
        self.scheduler: Scheduler = Scheduler(threads, wait_s, self.metrics.batch_ran)
        self.ticker = Ticker(period_s)
        self.batch_ticker = Ticker(BATCH_TICKS * period_s)
        depth = self.metrics.queue_depth
        self.arrivals = Arrivals(settings.max_queued_requests, depth)
        # Each file that is open holds a decoder's memory. Apart, so that a clip never queues behind long work.
        self.clips = RequestQueue(settings.max_queued_requests, 2 * threads, depth)
        self.recordings = RequestQueue(settings.max_queued_requests, 4 * threads, depth)
        self.imports = RequestQueue(settings.max_queued_requests, 1, depth)
        self.open_requests = OpenRequests()
        self.draining = asyncio.Event()
        self.open_streams = self.admitted_streams = 0

    def require_sight(self, rights: Rights, name: str | None) -> None:
        rights.require_sight(name, self.engine.vocabularies.shipped_names())

    def vocabularies_for(self, rights: Rights, model: Model[Any]) -> list[VocabularySummary]:
        """It waits for the disk."""
        return [
            each for each in self.engine.vocabularies.summaries(model) if each.read_only or rights.sees(each.name, ())
        ]

    def quota_for(self, rights: Rights) -> Quota | None:
        return None if rights.is_key else Quota(self.settings.quota_examples, self.settings.quota_bytes)

    async def vocabulary(self, model: Model[Any], name: str | None) -> Snapshot:
        return await asyncio.wrap_future(self.engine.vocabularies.load(model, name))

    async def run(self, work: Work[T], *, long: bool = False) -> T:
        """Runs in the time that streams leave."""
        if work.vocabulary:
            await asyncio.wrap_future(work.vocabulary)
        async with (self.recordings if long else self.clips).turn():
            result: T = await asyncio.wrap_future(self.scheduler.submit(work.steps, urgent=False).future)
        self.metrics.record(work.stopwatch)
        return result

    async def pipeline(self, configuration: Configuration) -> CaptionPipeline:
        """For a stream. It does not queue behind clips, and only a grammar or a list of words needs a thread."""
        options = configuration.options
        work = self.engine.pipeline(options, configuration.grammar)
        if work.vocabulary:
            await asyncio.wrap_future(work.vocabulary)
        if configuration.grammar:
            compiled: CaptionPipeline = await asyncio.wrap_future(
                self.scheduler.submit(work.steps, urgent=False).future
            )
            return compiled
        return await asyncio.to_thread(work.run) if options.glosses or options.hotwords else work.run()

    @contextmanager
    def admitted_stream(self) -> Iterator[None]:
        self.admitted_streams += 1
        try:
            with self.metrics.streams_active.track_inprogress():
                yield
        finally:
            self.admitted_streams -= 1

    async def drain(self) -> None:
        """Takes no more streams, and lets each open one send its last captions and close.

        Requests then have `REQUEST_GRACE_S` to finish.
        """
        self.draining.set()
        self.engine.vocabularies.stop()
        with suppress(TimeoutError):
            async with asyncio.timeout(_DRAIN_S):
                while self.open_streams:
                    await asyncio.sleep(0.02)
        asyncio.get_running_loop().call_later(REQUEST_GRACE_S, self.open_requests.interrupt_all)

    def close(self) -> None:
        self.engine.close()  # first, as its loads may wait for the scheduler
        self.scheduler.close()
        self.exporter.close()


async def _context(connection: HTTPConnection) -> Context:
    context: Context = connection.app.state.context
    return context


Shared = Annotated[Context, Depends(_context)]
