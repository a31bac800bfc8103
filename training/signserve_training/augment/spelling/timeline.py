"""A hand's movement as key poses, each with the class of the frames on the way to it."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from signserve.keypoints.track import Floats
from signserve.recognition.alphabet import BLANK
from signserve_training.data.hands.kinematics import FINGER_OF, to_points

_EDGE = 0.15  # a frame this near either end of a change of shape may be read as that end
_FINGER_LAG = (
    0.1,
    0.7,
)  # the range of spreads, in the logarithm of the power to which a finger's progress is raised
_SNAPS = 0.15  # the share of timelines whose shapes jump, as a tracker that clings to the last one has them
_STRAIGHT = 0.25  # the share of timelines whose points go in straight lines, as a tracker that fills in frames has them


class Frames(NamedTuple):
    """`points` is (frames, 21, 3) from the wrist, and `places` the wrist's, in palms.

    Where `sure` is false, a neighbour's label is as good as the frame's own.
    """

    points: Floats
    places: Floats
    seen: NDArray[np.bool_]
    labels: NDArray[np.intp]
    sure: NDArray[np.bool_]


class Timeline:
    """`seconds`, `pose` and `place` are those of its last key."""

    def __init__(self, pose: Floats) -> None:
        self._keys: list[tuple[float, Floats, Floats, int, bool, bool]] = []
        self.seconds = 0.0
        self.move(pose, np.zeros(2), 0, BLANK)

    def move(
        self, pose: Floats, place: Floats, seconds: float, label: int, *, seen: bool = True, recorded: bool = False
    ) -> None:
        self.seconds += seconds
        self.pose, self.place = pose, place
        self._keys.append((self.seconds, pose, place, label, seen, recorded))

    def play(self, poses: Floats, path: Floats, seconds: float, label: int) -> None:
        """Recorded frames, from where the hand is. They are shown as they are, with no blending."""
        start = self.place - path[0]
        for pose, place in zip(poses, path, strict=True):
            self.move(pose, start + place, seconds / len(poses), label, recorded=True)

    def frames(self, times: Floats, rng: Generator) -> Frames:
        ends, poses, places, labels, seen, recorded = map(np.array, zip(*self._keys, strict=True))
        to = np.searchsorted(ends, times).clip(1, len(ends) - 1)
        done = np.where(recorded[to], 1, (times - ends[to - 1]) / (ends[to] - ends[to - 1])).clip(0, 1)
        done += rng.random() * (done * done * (3 - 2 * done) - done)  # between an even pace and an eased one
        shaped = (3 * done - 1).clip(0, 1) if rng.random() < _SNAPS else done
        by_finger = shaped[:, None] ** np.exp(rng.normal(0, rng.uniform(*_FINGER_LAG), (len(ends), 6)))[to]
        pose = poses[to - 1] + (poses[to] - poses[to - 1]) * by_finger[:, FINGER_OF]
        points = to_points(pose)
        if rng.random() < _STRAIGHT:
            ends_at = to_points(poses)
            points = ends_at[to - 1] + (ends_at[to] - ends_at[to - 1]) * done[:, None, None]
        place = places[to - 1] + (places[to] - places[to - 1]) * done[:, None]
        after = labels[np.minimum(to + 1, len(ends) - 1)]
        near_edge = ((done < _EDGE) & (labels[to - 1] != BLANK)) | ((done > 1 - _EDGE) & (after != BLANK))
        return Frames(points.astype(np.float32), place, seen[to], labels[to], (labels[to] != BLANK) | ~near_edge)
