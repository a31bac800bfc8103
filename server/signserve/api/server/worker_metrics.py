"""The totals of several workers, by prometheus-client's multiprocess mode."""

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from signserve.api.server.metrics import MINIMUM_OVER_PROCESSES, Metrics, SharingExporter


class WorkerExporter(SharingExporter):
    """That mode leaves out the `process_` series, which the dashboard shows, so they are copied into it."""

    def __init__(self, metrics: Metrics) -> None:
        self._all_workers = CollectorRegistry()
        MultiProcessCollector(self._all_workers)  # type: ignore[no-untyped-call]
        self._process = ProcessCollector(registry=None)
        self._copies: dict[str, Counter | Gauge] = {}
        for family in self._process.collect():
            name = family.name
            if family.type == "counter":
                self._copies[name] = Counter(name, family.documentation, registry=None)
            elif name in MINIMUM_OVER_PROCESSES:
                self._copies[name] = Gauge(name, family.documentation, registry=None, multiprocess_mode="livemin")
            else:
                self._copies[name] = Gauge(name, family.documentation, registry=None, multiprocess_mode="livesum")
        self._copied = dict.fromkeys(self._copies, 0.0)
        super().__init__(metrics)

    def publish(self) -> None:
        for family in self._process.collect():
            value = family.samples[0].value
            self._copies[family.name].inc(value - self._copied[family.name])
            self._copied[family.name] = value

    def totals(self) -> bytes:
        return generate_latest(self._all_workers)
