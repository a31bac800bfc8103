"""Timed keypoints in MediaPipe's order."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]

POINTS = 75
PARTS = {"pose": slice(0, 33), "left_hand": slice(33, 54), "right_hand": slice(54, 75)}

# Each point's partner on the other side of the body.
_OTHER_SIDE = np.array([0, 4, 5, 6, 1, 2, 3, *(i + 1 if i % 2 else i - 1 for i in range(7, 33))])
_OTHER_SIDE = np.concatenate([_OTHER_SIDE, np.arange(54, 75), np.arange(33, 54)])
_NO_POINTS = np.full((POINTS, 4), np.nan, np.float32)


def no_points() -> Floats:
    return _NO_POINTS.copy()


def unmirror(points: Floats) -> Floats:
    """The (..., 75, 4) points of a mirrored picture, as the true picture would give them."""
    result = points[..., _OTHER_SIDE, :]
    result[..., 0] = 1 - result[..., 0]
    return result


@dataclass(frozen=True)
class Keypoints:
    """One frame: (75, 4) of x, y, z and visibility, in fractions of the picture, NaN where missing.

    `person` changes when someone else takes the turn. `people` is how many are known to be in view.
    """

    t_ms: float
    points: Floats
    width: int
    height: int
    person: int = 0
    people: int = 1


@dataclass(frozen=True)
class Track:
    """Frames in rising time: `t_ms` is (frames,) and `points` is (frames, 75, 4)."""

    t_ms: Floats
    points: Floats
    width: int
    height: int

    @classmethod
    def of(cls, frames: Iterable[Keypoints]) -> "Track":
        """Joins one or more frames. Those of another shape are centred in the first, at the same height."""
        listed = list(frames)
        first = listed[0]
        points = np.array([frame.points for frame in listed])
        stretch = np.array([frame.width / frame.height for frame in listed]) / (first.width / first.height)
        if (stretch != 1).any():
            points[..., 0] = 0.5 + (points[..., 0] - 0.5) * stretch[:, None]
        return cls(np.array([frame.t_ms for frame in listed], np.float64), points, first.width, first.height)

    def frames(self) -> list[Keypoints]:
        return [Keypoints(float(t), p, self.width, self.height) for t, p in zip(self.t_ms, self.points, strict=True)]

    def between(self, start_ms: float, end_ms: float) -> "Track":
        kept = (self.t_ms >= start_ms) & (self.t_ms <= end_ms)
        return replace(self, t_ms=self.t_ms[kept], points=self.points[kept])

    def unmirrored(self) -> "Track":
        return replace(self, points=unmirror(self.points))
