"""The signer's keypoints, of those that another tracker gave for everyone in a frame."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from signserve.keypoints import landmarks
from signserve.keypoints.plausibility import Body, HandSides
from signserve.keypoints.skeleton import distance
from signserve.keypoints.track import PARTS, Floats, Keypoints, no_points
from signserve.keypoints.turns import NewRater, Turns
from signserve.runtime.steps import Steps
from signserve.schemas import Region

_MAX_MOVE = 0.7  # shoulder widths between frames; anyone farther is someone else


class SignerPicker:
    """`fault` says why the last frame could not be a person's. It is then given as nobody's."""

    def __init__(self, region: Region | None, new_rater: NewRater | None = None, *, spelling: bool) -> None:
        self.fault: str | None = None
        self._region = region
        self._spelling = spelling
        self._turns = Turns(new_rater)
        self._sides = defaultdict[int, HandSides](HandSides)
        self._numbers = count(1)
        self._places: dict[int, complex] = {0: complex(math.nan)}

    def __call__(self, people: Sequence[Keypoints]) -> Steps[Keypoints]:
        if len(people) == len(self._places) == 1 and self._region is None:
            return (yield from self._alone(people[0]))
        inside = [each for each in people if self._region is None or _contains(self._region, each.points)]
        bodies = [Body(each) for each in inside]
        faults = [body.fault(spelling=self._spelling) for body in bodies]
        self.fault = faults[0] if faults and all(faults) else None
        kept = [(each, body) for each, body, fault in zip(inside, bodies, faults, strict=True) if not fault]
        if not kept:
            return self._nobody(people[0])
        numbers = self._identify([body for _, body in kept])
        return (yield from self._turns([self._numbered(*each, n) for each, n in zip(kept, numbers, strict=True)]))

    def _alone(self, frame: Keypoints) -> Steps[Keypoints]:
        """The usual case, at half the cost."""
        body = Body(frame)
        self.fault = body.fault(spelling=self._spelling)
        if self.fault:
            return self._nobody(frame)
        (number,) = self._places
        self._places[number] = body.middle
        return (yield from self._turns([self._numbered(frame, body, number)]))

    def _nobody(self, frame: Keypoints) -> Keypoints:
        return replace(frame, points=no_points(), person=frame.person or next(iter(self._places)))

    def _numbered(self, frame: Keypoints, body: Body, number: int) -> Keypoints:
        return self._sides[number](replace(frame, person=number) if number and not frame.person else frame, body)

    def _identify(self, bodies: list[Body]) -> list[int]:
        """A number for each, by who was there in the last frame: trackers list people in any order."""
        before = self._places
        if len(bodies) == len(before) == 1:
            numbers = list(before)
        else:
            numbers = []
            for body in bodies:
                near = [n for n, place in before.items() if not distance(place, body.middle) > _MAX_MOVE * body.width]
                nearest = min(set(near) - set(numbers), key=lambda n: distance(before[n], body.middle), default=None)
                numbers.append(next(self._numbers) if nearest is None else nearest)
            for number in self._sides.keys() - set(numbers):
                del self._sides[number]
        self._places = {number: body.middle for number, body in zip(numbers, bodies, strict=True)}
        return numbers


def _contains(region: Region, points: Floats) -> bool:
    """Whether the person with those (75, 4) points is there: the middle of the shoulders, or else of the hands."""
    for part in (points[landmarks.SHOULDERS, :2], points[PARTS["pose"].stop :, :2]):
        if len(seen := part[np.isfinite(part[:, 0])]):
            x, y = seen.mean(0).tolist()
            return bool(region.left <= x <= region.right and region.top <= y <= region.bottom)
    return False
