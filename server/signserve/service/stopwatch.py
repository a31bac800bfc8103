"""Where a request's time goes."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Literal

Stage = Literal["decode", "track", "recognize"]
STAGES: tuple[Stage, ...] = ("decode", "track", "recognize")


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: defaultdict[Stage, float] = defaultdict(float)

    @contextmanager
    def __call__(self, stage: Stage) -> Iterator[None]:
        start = perf_counter()
        try:
            yield
        finally:
            self.seconds[stage] += perf_counter() - start

    def milliseconds(self) -> dict[str, float]:
        return {stage: round(1000 * self.seconds.get(stage, 0), 2) for stage in STAGES}
