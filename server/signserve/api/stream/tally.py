"""One stream's part in the metrics."""

from collections import Counter
from collections.abc import Iterable
from time import perf_counter

from signserve.api.server.metrics import Metrics
from signserve.protocol import CaptionMessage, Hint, MatchMessage, ServerMessage, Unknown

_NOBODY_MS = 5 * 60_000


class StreamTally:
    """`frames` is kept by what became of each. `stream_ms` is the last one's time."""

    def __init__(self, metrics: Metrics) -> None:
        self.frames: Counter[str] = Counter()
        self.stream_ms = 0.0
        self._metrics = metrics
        self._sees_nobody = False

    def frame(self, outcome: str, count: int = 1) -> None:
        self.frames[outcome] += count
        self._metrics.frames[outcome].inc(count)

    def unseen_for(self, duration_ms: float) -> None:
        """How long the stream has seen nobody. Give 0 when it ends."""
        if (sees_nobody := duration_ms >= _NOBODY_MS) != self._sees_nobody:
            self._sees_nobody = sees_nobody
            self._metrics.streams_seeing_nobody.inc(1 if sees_nobody else -1)

    def messages(self, messages: Iterable[ServerMessage], arrived_s: float) -> None:
        metrics = self._metrics
        for message in messages:
            match message:
                case Hint():
                    metrics.hints.labels(message.code).inc()
                case Unknown():
                    metrics.captions.labels(message.type).inc()
                    metrics.declined.labels("/stream", "unsure").inc()
                case MatchMessage(match=None):
                    metrics.captions.labels("no_match").inc()
                    metrics.declined.labels("/stream", "unsure").inc()
                case MatchMessage(match=match) if match:
                    metrics.captions.labels("match").inc()
                    metrics.caption_confidence.observe(match.confidence)
                case CaptionMessage(type="partial"):
                    metrics.captions.labels("partial").inc()
                case CaptionMessage():
                    metrics.captions.labels("final").inc()
                    metrics.caption_confidence.observe(message.confidence)
                    waited_s = max(self.stream_ms - message.end_ms, 0) / 1000
                    metrics.caption_delay.observe(waited_s + perf_counter() - arrived_s)
                    # The exits are of the sign model's layers.
                    (metrics.spelled if message.spelled else metrics.exits.labels(message.exit_layer)).inc()
