"""A picture and its time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]


@dataclass(frozen=True)
class Frame:
    """`pixels` is upright RGB with square pixels. `width` and `height` are the picture's before any reduction.

    It `is_noisy` once it has been brightened a great deal.
    """

    t_ms: float
    pixels: Pixels
    width: int
    height: int
    is_noisy: bool = False


class FrameSampler:
    """Picks frames at about `fps` from a faster source, by their times. A slower source keeps every frame."""

    def __init__(self, fps: float) -> None:
        self.fps = fps
        self._due_ms = -np.inf

    def wants(self, t_ms: float) -> bool:
        interval_ms = 1000 / self.fps
        # The allowance keeps a camera that runs at just this rate, with some jitter, from losing frames.
        if t_ms < self._due_ms - 0.35 * interval_ms:
            return False
        # A late frame keeps the schedule, or a source of uneven rate would lose frames that were due.
        on_schedule = t_ms < self._due_ms + interval_ms
        self._due_ms = (self._due_ms if on_schedule else t_ms) + interval_ms
        return True


class Resampler:
    """Ticks at exactly `fps` from the first frame. Each tick goes to the first frame at or about after it."""

    def __init__(self, fps: float) -> None:
        self._interval_ms = 1000 / fps
        self._next_ms: float | None = None

    def ticks(self, t_ms: float) -> list[float]:
        first = t_ms if self._next_ms is None else self._next_ms
        count = max(int(np.floor((t_ms - first) / self._interval_ms + 0.25)) + 1, 0)
        self._next_ms = first + count * self._interval_ms
        return [first + n * self._interval_ms for n in range(count)]
