"""Adds up the metrics of several workers or replicas, so that a scrape gets the same totals whichever one answers.

Each process books what its counters have gained, so the totals keep a dead process's part and never fall.
"""

import logging
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol
from uuid import uuid4

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.metrics_core import Metric

_EVERY_S = 1
_GONE_S = 5  # a process that is silent this long no longer counts in the gauges
_LEAST_OF = {"signserve_model_info", "signserve_rate_share", "process_start_time_seconds", "process_max_fds"}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Series:
    family: str
    about: str
    kind: str
    name: str
    labels: tuple[tuple[str, str], ...]


Values = dict[Series, float]


class Books(Protocol):
    """A `Ledger` in another process."""

    def book(self, process: str, number: int, gains: Values, gauges: Values) -> None: ...

    def exposition(self) -> bytes: ...


class Ledger:
    def __init__(self) -> None:
        self._totals: Values = {}
        self._gauges: dict[str, tuple[float, Values]] = {}
        self._numbers: dict[str, int] = {}
        self._lock = threading.Lock()

    def book(self, process: str, number: int, gains: Values, gauges: Values) -> None:
        """An entry whose answer was lost comes again with the same `number`, and counts once."""
        with self._lock:
            if self._numbers.get(process) != number:
                for series, gain in gains.items():
                    self._totals[series] = self._totals.get(series, 0) + gain
            self._numbers[process], self._gauges[process] = number, (time.monotonic(), gauges)

    def exposition(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        with self._lock:
            self._gauges = {key: got for key, got in self._gauges.items() if time.monotonic() - got[0] < _GONE_S}
            values = dict(self._totals)
            for series, value in (pair for _, gauges in self._gauges.values() for pair in gauges.items()):
                merge = min if series.family in _LEAST_OF else sum
                values[series] = merge([values[series], value]) if series in values else value
        families: dict[str, Metric] = {}
        for series, value in values.items():
            family = families.setdefault(series.family, Metric(series.family, series.about, series.kind))
            family.add_sample(series.name, dict(series.labels), value)
        return iter(families.values())


class Bookkeeper:
    """Books one process's metrics every second, and before each scrape."""

    def __init__(self, registry: CollectorRegistry, books: Books) -> None:
        self._registry, self._books, self._process = registry, books, uuid4().hex
        self._booked: Values = {}
        self._unconfirmed: Values | None = None
        self._number = 0
        self._lock, self._closed = threading.Lock(), threading.Event()
        threading.Thread(target=self._keep, name="bookkeeper", daemon=True).start()

    def exposition(self) -> bytes:
        self._book()
        return self._books.exposition()

    def close(self) -> None:
        self._closed.set()
        self._try_to_book()

    def _keep(self) -> None:
        self._try_to_book()
        while not self._closed.wait(_EVERY_S):
            self._try_to_book()

    def _try_to_book(self) -> None:
        try:
            self._book()
        except Exception as error:  # of a pipe or of Ray; serving goes on without the totals
            logger.warning("The metrics could not be booked: %r", error)

    def _book(self) -> None:
        with self._lock:
            counts: Values = {}
            gauges: Values = {}
            for family in self._registry.collect():
                for sample in (sample for sample in family.samples if not sample.name.endswith("_created")):
                    series = Series(
                        family.name, family.documentation, family.type, sample.name, (*sample.labels.items(),)
                    )
                    (gauges if family.type == "gauge" else counts)[series] = sample.value
            self._unconfirmed = counts = self._unconfirmed or counts
            gains = {series: count - self._booked.get(series, 0) for series, count in counts.items()}
            self._books.book(self._process, self._number, gains, gauges)
            self._booked, self._unconfirmed, self._number = counts, None, self._number + 1
