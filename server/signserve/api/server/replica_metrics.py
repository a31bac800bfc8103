"""Adds up the metrics of Ray's replicas, which share no folder, so that a scrape gets the same totals from any.

Each process reports what its counters have gained, so the totals keep a dead process's part and never fall.
"""

import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from prometheus_client import generate_latest
from prometheus_client.metrics_core import Metric

from signserve.api.server.metrics import MINIMUM_OVER_PROCESSES, Metrics, SharingExporter

_TIMEOUT_S = 5
_GONE_S = 5  # a process that is silent this long no longer counts in the gauges


@dataclass(frozen=True)
class Series:
    family: str
    about: str
    kind: str
    name: str
    labels: tuple[tuple[str, str], ...]


Values = dict[Series, float]


class MetricsAggregator:
    """Runs as a deployment of its own."""

    def __init__(self) -> None:
        self._totals: Values = {}
        self._gauges: dict[str, tuple[float, Values]] = {}
        self._numbers: dict[str, int] = {}
        self._lock = threading.Lock()

    def report(self, process: str, number: int, increments: Values, gauges: Values) -> None:
        """A report whose answer was lost comes again with the same `number`, and counts once."""
        with self._lock:
            if self._numbers.get(process) != number:
                for series, increment in increments.items():
                    self._totals[series] = self._totals.get(series, 0) + increment
            self._numbers[process] = number
            self._gauges[process] = (time.monotonic(), gauges)

    def exposition(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        with self._lock:
            self._gauges = {key: got for key, got in self._gauges.items() if time.monotonic() - got[0] < _GONE_S}
            values = dict(self._totals)
            for series, value in (pair for _, gauges in self._gauges.values() for pair in gauges.items()):
                merge = min if series.family in MINIMUM_OVER_PROCESSES else sum
                values[series] = merge([values[series], value]) if series in values else value
        families: dict[str, Metric] = {}
        for series, value in values.items():
            family = families.setdefault(series.family, Metric(series.family, series.about, series.kind))
            family.add_sample(series.name, dict(series.labels), value)
        return iter(families.values())


class ReplicaExporter(SharingExporter):
    """`aggregator` is Ray's handle to the `MetricsAggregator`."""

    def __init__(self, aggregator: Any, metrics: Metrics) -> None:
        self._aggregator = aggregator
        self._process = uuid4().hex
        self._reported: Values = {}
        self._unconfirmed: Values | None = None
        self._number = 0
        super().__init__(metrics)

    def publish(self) -> None:
        counts: Values = {}
        gauges: Values = {}
        for family in self.metrics.registry.collect():
            for sample in (sample for sample in family.samples if not sample.name.endswith("_created")):
                series = Series(family.name, family.documentation, family.type, sample.name, (*sample.labels.items(),))
                (gauges if family.type == "gauge" else counts)[series] = sample.value
        self._unconfirmed = counts = self._unconfirmed or counts
        increments = {series: count - self._reported.get(series, 0) for series, count in counts.items()}
        self._aggregator.report.remote(self._process, self._number, increments, gauges).result(timeout_s=_TIMEOUT_S)
        self._reported = counts
        self._unconfirmed = None
        self._number += 1

    def totals(self) -> bytes:
        return bytes(self._aggregator.exposition.remote().result(timeout_s=_TIMEOUT_S))
