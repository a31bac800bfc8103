"""Prometheus series. No label holds a stream's id, a gloss or any other text from a user."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Literal, get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from signserve.inputs.framing import HINTS
from signserve.runtime.stopwatch import PARTS, STAGES, Stopwatch
from signserve.schemas import Reason

_SECONDS = (0.00025, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.5, 0.75, 1, 2.5, 5, 10, 30)
_CONFIDENCES = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1)
_PUBLISH_EVERY_S = 1
# Gauges that are not added up over processes.
MINIMUM_OVER_PROCESSES = {
    "signserve_model_info",
    "signserve_rate_share",
    "process_start_time_seconds",
    "process_max_fds",
}

logger = logging.getLogger(__name__)


class Metrics:
    """`rate_share` gives that gauge's value now."""

    def __init__(self, rate_share: Callable[[], float]) -> None:
        self._current_rate_share = rate_share
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def histogram(name: str, about: str, *labels: str, buckets: tuple[float, ...] = _SECONDS) -> Histogram:
            return Histogram(name, about, labels, "signserve", registry=registry, buckets=buckets)

        def counter(name: str, about: str, *labels: str) -> Counter:
            return Counter(name, about, labels, "signserve", registry=registry)

        def gauge(name: str, about: str, *labels: str, over_workers: Literal["livesum", "livemin"]) -> Gauge:
            return Gauge(name, about, labels, "signserve", registry=registry, multiprocess_mode=over_workers)

        stages = histogram("stage_duration_seconds", "Time in one stage, for a clip or a frame.", "stage")
        self._stages = {stage: stages.labels(stage) for stage in (*STAGES, *PARTS)}
        self.request_duration = histogram("request_duration_seconds", "Time to answer a request.", "route")
        self.frame_latency = histogram("frame_latency_seconds", "From a frame's arrival to its ack.")
        self.caption_delay = histogram("caption_delay_seconds", "From a sign's end to its final caption.")
        self.batch_size = histogram(
            "batch_size", "Crops, or streams, in one call.", "network", buckets=(1, 2, 4, 8, 16, 32, 64)
        )
        self.caption_confidence = histogram(
            "caption_confidence", "Of final captions, matches and predictions that were given.", buckets=_CONFIDENCES
        )
        self.requests = counter("requests_total", "Requests answered.", "route", "status")
        frames = counter("frames_total", "Stream frames, by what became of them.", "outcome")
        self.frames = {outcome: frames.labels(outcome) for outcome in ("used", "skipped", "dropped", "invalid")}
        self.captions = counter("captions_total", "Captions, matches and `unknown` messages sent.", "kind")
        self.spelled = counter("spelled_captions_total", "Final captions that are spelled words.")
        self.exits = counter("model_exits_total", "Answers, by the deepest layer that ran.", "layer")
        self.declined = counter("declined_total", "Clips, signs and phrases that got no answer.", "route", "reason")
        self.hints = counter("hints_total", "Hints sent to streams.", "code")
        self.streams_rejected = counter("streams_rejected_total", "Streams refused or cut off.", "reason")
        self.streams_active = gauge("streams_active", "Open streams.", over_workers="livesum")
        self.streams_seeing_nobody = gauge(
            "streams_seeing_nobody", "Open streams that have seen nobody for five minutes.", over_workers="livesum"
        )
        self.queue_depth = gauge(
            "queue_depth", "Frames and clips that wait or are being worked on.", over_workers="livesum"
        )
        self._rate_share = gauge(
            "rate_share", "The share of the full frame rate that streams are asked for.", over_workers="livemin"
        )
        self.model_info = gauge(
            "model_info",
            "The loaded models, and the server's version.",
            "model",
            "provider",
            "version",
            over_workers="livemin",
        )

        # A series that exists from the start gives a rate from its first event.
        for series, values in (
            (self.captions, ("partial", "final", "unknown", "match", "no_match")),
            (self.streams_rejected, ("full", "internal")),
            (self.hints, (*HINTS, "bad_units")),
        ):
            for value in values:
                series.labels(value)
        for route in ("/predict", "/match", "/caption", "/vocabularies/{name}/examples"):
            for status in (500, 503, 507):
                self.requests.labels(route, status)
        for route in ("/predict", "/match", "/caption", "/stream"):
            for reason in get_args(Reason) if route in ("/predict", "/match") else ["unsure"]:
                self.declined.labels(route, reason)

        self.sample()

    def sample(self) -> None:
        """Brings up to date what changes with time alone."""
        self._rate_share.set(self._current_rate_share())

    def answered(self, route: str, reason: Reason | None, confidence: float) -> None:
        """A clip was given an answer of this confidence, unless there is a `reason` why not."""
        if reason:
            self.declined.labels(route, reason).inc()
        else:
            self.caption_confidence.observe(confidence)

    def batch_ran(self, name: str, batch_size: int) -> None:
        self.batch_size.labels(name).observe(batch_size)

    def record(self, stopwatch: Stopwatch) -> None:
        for stage, seconds in stopwatch.seconds.items():
            self._stages[stage].observe(seconds)


class Exporter:
    """What `/metrics` answers: here, this process's own series. Workers and replicas answer with the totals of all."""

    def __init__(self, metrics: Metrics) -> None:
        self.metrics = metrics

    def exposition(self) -> bytes:
        self.metrics.sample()
        return generate_latest(self.metrics.registry)

    def close(self) -> None:
        """Nothing is held."""


class SharingExporter(Exporter, ABC):
    """Publishes this process's values to the others every second, and before each scrape."""

    def __init__(self, metrics: Metrics) -> None:
        super().__init__(metrics)
        self._lock = threading.Lock()
        self._closed = threading.Event()
        threading.Thread(target=self._keep_publishing, name="metrics", daemon=True).start()

    @abstractmethod
    def publish(self) -> None: ...

    @abstractmethod
    def totals(self) -> bytes: ...

    def exposition(self) -> bytes:
        self._try_to_publish()
        return self.totals()

    def close(self) -> None:
        self._closed.set()
        self._try_to_publish()

    def _keep_publishing(self) -> None:
        self._try_to_publish()
        while not self._closed.wait(_PUBLISH_EVERY_S):
            self._try_to_publish()

    def _try_to_publish(self) -> None:
        try:
            with self._lock:
                self.metrics.sample()
                self.publish()
        except Exception as error:  # Ray's share no narrower base; serving goes on without the totals
            logger.warning("The metrics could not be published: %r", error)
