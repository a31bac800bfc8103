"""`signserve`, with the CPU time inside ONNX Runtime as one more metric. `benchmarks.cpu` runs it."""

from time import thread_time
from typing import Any

from prometheus_client import Counter

from signserve.api.metrics import Metrics
from signserve.cli import main
from signserve.runtime.network import Network

SERIES = "network_cpu_seconds_total"


def serve_timed() -> None:
    seconds, call, start = (
        Counter(SERIES, "CPU time in the networks.", registry=None),
        Network.__call__,
        Metrics.__init__,
    )

    def timed(network: Network, *inputs: Any) -> Any:
        before, outputs = thread_time(), call(network, *inputs)
        seconds.inc(thread_time() - before)
        return outputs

    def with_series(metrics: Metrics) -> None:
        start(metrics)
        metrics.registry.register(seconds)

    Network.__call__, Metrics.__init__ = timed, with_series  # type: ignore[method-assign, assignment]
    main()


if __name__ == "__main__":
    serve_timed()
