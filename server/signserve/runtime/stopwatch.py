"""Where a request's time goes."""

from collections import defaultdict
from dataclasses import dataclass
from time import perf_counter
from typing import Literal, TypeVar, get_args

from signserve.runtime.steps import Part, Steps

T = TypeVar("T")

Stage = Literal["decode", "track", "recognize"]
STAGES: tuple[Stage, ...] = get_args(Stage)
PARTS: tuple[Part, ...] = get_args(Part)


@dataclass(slots=True)
class _Lap:
    seconds: defaultdict[Stage | Part, float]
    stage: Stage
    start_s: float = 0.0

    def __enter__(self) -> None:
        self.start_s = perf_counter()

    def __exit__(self, *_: object) -> None:
        self.seconds[self.stage] += perf_counter() - self.start_s


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: defaultdict[Stage | Part, float] = defaultdict(float)

    def __call__(self, stage: Stage) -> _Lap:
        return _Lap(self.seconds, stage)

    def recognizing(self, steps: Steps[T]) -> Steps[T]:
        """Times the steps as `recognize`, and if they call a network as its parts too."""
        start_s = perf_counter()
        waited_s = 0.0
        try:
            call = next(steps)
            while True:
                called_s = perf_counter()
                try:
                    result = yield call
                except Exception as error:
                    call = steps.throw(error)
                    continue
                waited_s += (call_s := perf_counter() - called_s)
                if call and call[0].part:
                    self.seconds[call[0].part] += call_s
                call = steps.send(result)
        except StopIteration as done:
            value: T = done.value
            return value
        finally:
            steps.close()
            self.seconds["recognize"] += (total_s := perf_counter() - start_s)
            if waited_s:
                self.seconds["search"] += total_s - waited_s

    def milliseconds(self) -> dict[str, float]:
        return {stage: round(1000 * self.seconds.get(stage, 0), 2) for stage in STAGES}
