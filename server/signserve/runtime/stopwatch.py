"""Where a request's time goes."""

from collections import defaultdict
from dataclasses import dataclass
from time import perf_counter
from typing import Literal

Stage = Literal["decode", "track", "recognize"]
STAGES: tuple[Stage, ...] = ("decode", "track", "recognize")


@dataclass(slots=True)
class _Lap:
    seconds: defaultdict[Stage, float]
    stage: Stage
    start_s: float = 0.0

    def __enter__(self) -> None:
        self.start_s = perf_counter()

    def __exit__(self, *_: object) -> None:
        self.seconds[self.stage] += perf_counter() - self.start_s


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: defaultdict[Stage, float] = defaultdict(float)

    def __call__(self, stage: Stage) -> _Lap:
        return _Lap(self.seconds, stage)

    def milliseconds(self) -> dict[str, float]:
        return {stage: round(1000 * self.seconds.get(stage, 0), 2) for stage in STAGES}
