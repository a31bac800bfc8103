"""A VLT's stream on the caller's clock: frames in at any rate, and each answer with the time that it is about."""

from collections import deque
from typing import Any, Generic, TypeVar

from numpy.typing import NDArray

from signserve.media.frame import Resampler
from signserve.recognition.vlt import FrameScores, VltStream
from signserve.runtime.steps import Steps

Tag = TypeVar("Tag")
Timed = tuple[float, Tag, FrameScores]


class TimedStream(Generic[Tag]):
    """A frame's `tag` comes back with its scores. `unanswered` has the steps that wait for their look-ahead."""

    def __init__(self, stream: VltStream, fps: float) -> None:
        self.unanswered: deque[tuple[float, Tag]] = deque()
        self._stream = stream
        self._resampler = Resampler(fps)

    def push(self, t_ms: float, frame: NDArray[Any], tag: Tag) -> Steps[list[Timed[Tag]]]:
        """The frame stands for each of the model's steps that is due by then, which may be none."""
        answered = []
        for step_ms in self._resampler.ticks(t_ms):
            answered += yield from self.step(step_ms, frame, tag)
        return answered

    def step(self, t_ms: float, frame: NDArray[Any], tag: Tag) -> Steps[list[Timed[Tag]]]:
        """One step, whether or not it is due."""
        self.unanswered.append((t_ms, tag))
        return self._timed((yield from self._stream.push(frame)))

    def flush(self) -> Steps[list[Timed[Tag]]]:
        return self._timed((yield from self._stream.flush()))

    def _timed(self, outputs: list[FrameScores]) -> list[Timed[Tag]]:
        return [(*self.unanswered.popleft(), output) for output in outputs]
