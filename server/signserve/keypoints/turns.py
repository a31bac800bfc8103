"""Whose turn it is, of several people in view.

The turn passes to someone whose raised hands move, once the signer is between signs, unless that is a gesture by
someone who has signed less. It passes at once to someone who has lately signed much more. So a speaker's gestures
neither take it from an interpreter nor keep it.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from signserve.keypoints.activity import Activity, ActivityMeter
from signserve.keypoints.track import Keypoints
from signserve.runtime.steps import Steps

Rater = Callable[[Keypoints], Steps[float]]  # from one person's frames in turn, the chance that they sign
NewRater = Callable[[], Rater | None]

# The signer is between signs once the hands have been down, lost or still for this long.
_PAUSE_MS = {Activity.DOWN: 130, Activity.HIDDEN: 500, Activity.STILL: 500, Activity.MOVING: math.inf}
_MEMORY_MS = 4000  # over which `signing` is averaged
_MAX_STEP_MS = 200  # the longest time that one frame speaks for
_MORE_SIGNING = 1.5  # times the signer's, and
_MIN_LEAD = 0.05  # this much more, takes the turn at once


class _Person:
    def __init__(self, rate: Rater | None) -> None:
        self.activity = Activity.DOWN
        self.chance = 1.0  # that what the hands do now is signing
        self.signing = 0.0  # the share of late in which they moved and signed
        self._rate = rate
        self._meter = ActivityMeter()
        self._last_ms = self._moved_ms = -math.inf

    def observe(self, frame: Keypoints) -> Steps[None]:
        self.activity = self._meter(frame)
        self.chance = (yield from self._rate(frame)) if self._rate else 1
        is_moving = self.activity is Activity.MOVING
        weight = is_moving * self.chance
        self.signing += (weight - self.signing) * min(frame.t_ms - self._last_ms, _MAX_STEP_MS) / _MEMORY_MS
        self._last_ms = frame.t_ms
        self._moved_ms = frame.t_ms if is_moving else self._moved_ms

    @property
    def is_between_signs(self) -> bool:
        return self._last_ms - self._moved_ms >= _PAUSE_MS[self.activity]


class Turns:
    """With no rater, all movement counts as signing."""

    def __init__(self, new_rater: NewRater | None = None) -> None:
        self._new_rater = new_rater or (lambda: None)
        self._signer: int | None = None
        self._people: dict[int, _Person] = {}

    def __call__(self, people: Sequence[Keypoints]) -> Steps[Keypoints]:
        """The signer's, of one frame's keypoints for each `person`. The first has the turn until someone signs."""
        if len(people) == 1:
            self._signer = people[0].person
            self._people.clear()
            return people[0]
        frames = {frame.person: frame for frame in people}
        just_joined = not self._people
        self._people = {number: self._people.get(number) or _Person(self._new_rater()) for number in frames}
        for number, person in self._people.items():
            yield from person.observe(frames[number])
        if self._signer not in frames:
            self._signer = people[0].person
        signer = self._people[self._signer]
        moving = (number for number, person in self._people.items() if person.activity is Activity.MOVING)
        best = max(moving, key=lambda number: self._people[number].signing, default=self._signer)
        rival = self._people[best]
        may_begin = signer.is_between_signs and (rival.chance > 0.5 or rival.signing > signer.signing)
        if not just_joined and (may_begin or rival.signing > _MORE_SIGNING * signer.signing + _MIN_LEAD):
            self._signer = best
        return replace(frames[self._signer], people=len(people))

    def least_active(self, numbers: Sequence[int]) -> int:
        """Of those people, the one to stop following when there are too many. It is never the signer."""
        others = (number for number in numbers if number != self._signer)
        return min(others, key=lambda number: self._people[number].signing if number in self._people else 0)


def main_signer(frames: Sequence[Keypoints]) -> Sequence[Keypoints]:
    """Of a clip in which people took turns, the frames of the one whose hands moved for longest."""
    if len({frame.person for frame in frames}) == 1:
        return frames
    meters = defaultdict[int, ActivityMeter](ActivityMeter)
    moving = Counter[int]()
    for frame in frames:
        moving[frame.person] += meters[frame.person](frame) is Activity.MOVING
    ((signer, _),) = moving.most_common(1)
    return [frame for frame in frames if frame.person == signer]
