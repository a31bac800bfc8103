"""What the decoder is told by any model, and how several models' scores are put in order of time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from signserve.captioning.decoder import Spans
from signserve.keypoints.track import Floats, Keypoints
from signserve.runtime.steps import Steps


@dataclass(frozen=True)
class Evidence(Spans):
    """For each span, `best` is the gain of its likeliest unit, in the grammar or not, and `non_sign` the probability
    that it is no signing at all. `sure_gains` are what a sign would gain if it were certain. `frames` are those that
    the Siformer was shown.
    """

    new_cost: float
    best: Floats
    non_sign: Floats
    sure_gains: Floats
    frames: Sequence[Keypoints] = ()

    @property
    def least_cost(self) -> float:
        return min(self.new_cost, self.repeat_cost)


class Source(Protocol):
    """Frames in and evidence out, in rising time.

    It has told all that ends by `known_ms`. By its evidence, the signer has stopped since `stopped_ms`, which may lie
    ahead: a hand that is up and still may yet go on. `is_up` says whether it sees a raised hand.
    """

    known_ms: float
    stopped_ms: float
    is_up: bool

    def push(self, frame: Any, rate_share: float) -> Steps[list[Evidence]]: ...

    def flush(self) -> Steps[list[Evidence]]:
        """Tells the rest, and starts afresh."""

    def forget(self) -> None:
        """A phrase is over, and the next may use nothing of it."""


class MergedSources:
    """Itself a `Source`. The speller looks ahead, so a sign's evidence waits for the letters that come before it."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.known_ms = self.stopped_ms = -math.inf
        self.is_up = False
        self._sources = sources
        self._waiting: list[Evidence] = []

    def push(self, frame: Any, rate_share: float) -> Steps[list[Evidence]]:
        for source in self._sources:
            self._waiting += yield from source.push(frame, rate_share)
        self.known_ms = min(source.known_ms for source in self._sources)
        self.stopped_ms = max(source.stopped_ms for source in self._sources)
        self.is_up = any(source.is_up for source in self._sources)
        return self._release(self.known_ms)

    def flush(self) -> Steps[list[Evidence]]:
        for source in self._sources:
            self._waiting += yield from source.flush()
        return self._release(math.inf)

    def forget(self) -> None:
        self._waiting = []
        for source in self._sources:
            source.forget()

    def _release(self, until_ms: float) -> list[Evidence]:
        ready = sorted((each for each in self._waiting if each.end_ms <= until_ms), key=lambda each: each.end_ms)
        self._waiting = [each for each in self._waiting if each.end_ms > until_ms]
        return ready
