"""A keypoint file once it is read, whatever its format."""

import os
from array import array
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from typing import Any, TypeVar

import numpy as np

from signserve.errors import SignserveError, cannot_spool
from signserve.keypoints.plausibility import WRONG_TIME_UNIT, Body, seeming_unit
from signserve.keypoints.track import POINTS, Floats, Keypoints, no_points
from signserve.schemas import Notice

T = TypeVar("T")
Stepwise = Generator[None, Any, T]  # yields after each small piece of work, so that its caller can give way or give up

MAX_FRAMES = 250_000  # an empty frame takes a few bytes to send, and far more to work through
MAX_PEOPLE = 16  # in a frame
_IN_MEMORY_BYTES = 4 << 20
_PERSON_BYTES = POINTS * 4 * np.dtype(np.float32).itemsize
_JUDGED_FRAMES = 100
_MIN_FRAMES_TO_TIME = 5
_HUGE = 1e30
_MISSING = np.float32(np.nan)
_FARTHEST = 8  # pictures away; a pose's guess at the feet can lie several heights below a close view


def invalid(message: str) -> SignserveError:
    return SignserveError("bad_keypoints", message)


def too_many_frames(max_frames: int = MAX_FRAMES) -> SignserveError:
    return SignserveError("too_long", f"The file has over {max_frames:,} frames. Send a shorter part.", 413)


def tidy(points: Floats) -> Floats:
    """One frame's (…, 75, 4) points as float32, with NaN for each that is missing."""
    sizes = np.abs(points)
    reach = np.maximum(sizes[..., 0], sizes[..., 1])
    if np.fmax.reduce(sizes, None) > _FARTHEST:
        seen = reach[(reach > 0) & (reach <= _HUGE)]
        if len(seen) and np.median(seen) > _FARTHEST:
            raise invalid("the points look like pixels. Divide x by the picture's width, and y by its height.")
        points = np.where((sizes > _HUGE) | (reach > 100 * _FARTHEST)[..., None], _MISSING, points)
    # Many tools write a missing point as zeros.
    return np.where(reach[..., None] > 0, points, _MISSING).astype(np.float32, copy=False)


class RecordedKeypoints:
    """Frames may come in any order, so all are kept until the last is read: on disk, once they are many.

    `warnings` say what the file lacked, and was assumed.
    """

    def __init__(self) -> None:
        self.width = self.height = 0
        self.warnings: list[Notice] = []
        self._points = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._t_ms = array("d")
        self._persons = array("q")
        self._starts = array("q", [0])  # of each frame's people, among all

    def __len__(self) -> int:
        return len(self._t_ms)

    def add(self, t_ms: float, people: Floats, person: int = 0) -> None:
        """`people` is (n, 75, 4), from `tidy`."""
        people = people[~np.isnan(people[..., 0]).all(-1)][:MAX_PEOPLE] if len(people) else people
        try:
            self._points.write(people.tobytes())
        except OSError as error:
            raise cannot_spool(error) from error
        self._t_ms.append(t_ms)
        self._persons.append(person)
        self._starts.append(self._starts[-1] + len(people))

    def close(self) -> None:
        with suppress(OSError):  # closing writes what is buffered, which fails again on a full disk
            self._points.close()

    def frames(self) -> Iterator[list[Keypoints]]:
        """Each frame's people, or one with no points, in order of time. Of two with one time, the first is kept."""
        return map(self._frame, np.unique(self._t_ms, return_index=True)[1])

    def sample(self) -> list[Keypoints]:
        """People from all through the file."""
        numbers = np.flatnonzero(np.diff(self._starts))
        return [each for number in numbers[:: len(numbers) // _JUDGED_FRAMES + 1] for each in self._frame(number)]

    def check(self, max_seconds: float, *, spelling: bool) -> None:
        """Refuses a file whose times or coordinates cannot be meant, or that is too long."""
        if not len(self):
            raise invalid("The file has no frames.")
        times = np.unique(self._t_ms)
        # The rounded times of 240 frames a second are 4 apart as well, but now and then 5.
        usual, long = np.quantile(np.diff(times), (0.5, 0.9), method="lower") if len(times) > 1 else (0, 0)
        unit = seeming_unit(usual) if usual else "seconds"
        if unit and len(self) >= _MIN_FRAMES_TO_TIME and (usual, long) != (4, 5):
            raise invalid(f"The frames are {usual:.3g} apart, so their times seem to be in {unit}. {WRONG_TIME_UNIT}")
        if times[-1] - times[0] > 1000 * max_seconds:
            message = f"The keypoints span more than {max_seconds:g} s. Send a shorter part, with t_ms in milliseconds."
            raise SignserveError("too_long", message, 413)
        bodies = [body for body in map(Body, self.sample()) if body.width > 0]
        with_hands = [body for body in bodies if body.has_hands]
        faults = Counter(body.fault(spelling=spelling) for body in with_hands or bodies)
        if faults[None] < faults.total() / 2:
            del faults[None]
            raise invalid(str(faults.most_common(1)[0][0]))

    def _frame(self, number: int | np.intp) -> list[Keypoints]:
        start, end = self._starts[number], self._starts[number + 1]
        self._points.seek(start * _PERSON_BYTES, os.SEEK_SET)
        people = np.frombuffer(self._points.read((end - start) * _PERSON_BYTES), np.float32).reshape(-1, POINTS, 4)
        t_ms, person = self._t_ms[number], self._persons[number]
        return [Keypoints(t_ms, points, self.width, self.height, person) for points in list(people) or [no_points()]]
