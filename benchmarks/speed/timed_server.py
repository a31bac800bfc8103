"""`signserve`, with the CPU time inside ONNX Runtime as one more metric. `benchmarks.speed.cpu` runs it."""

from time import thread_time
from typing import Any

from prometheus_client import Counter

from signserve.api.server.metrics import Metrics
from signserve.cli import main
from signserve.runtime.network import Network

SERIES = "network_cpu_seconds_total"


def serve_timed() -> None:
    seconds = Counter(SERIES, "CPU time in the networks.", registry=None)
    call = Network.__call__
    start = Metrics.__init__

    def timed(network: Network, *inputs: Any) -> Any:
        before = thread_time()
        outputs = call(network, *inputs)
        seconds.inc(thread_time() - before)
        return outputs

    def with_series(metrics: Metrics, *arguments: Any) -> None:
        start(metrics, *arguments)
        metrics.registry.register(seconds)

    Network.__call__ = timed  # type: ignore[method-assign, assignment]
    Metrics.__init__ = with_series  # type: ignore[method-assign, assignment]
    main()


if __name__ == "__main__":
    serve_timed()
