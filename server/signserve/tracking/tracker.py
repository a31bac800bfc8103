"""Finds the people in a picture, follows each, and gives the keypoints of whoever signs.

The tracker does no I/O and runs no network: `step` yields its network calls, and is sent their outputs.

The person detector sees the whole picture when nobody is followed. It takes a closer look where the picture moves
away from everyone who is followed, which finds a newcomer, or a face too small for the first look.
"""

import math
from functools import partial
from itertools import count, islice

import numpy as np

from signserve.keypoints.track import Keypoints
from signserve.keypoints.turns import NewRater, Turns
from signserve.media.frame import Frame
from signserve.runtime.steps import Steps
from signserve.tracking.crops import Crop, upright, whole_picture
from signserve.tracking.inference import CropNetworks, InputImage
from signserve.tracking.outputs import Face, detected_faces
from signserve.tracking.person import PersonTracker
from signserve.tracking.search import MotionSearch

FPS = 15  # the rate worth tracking at; faster sources are thinned to it
REVISION = 8  # rises whenever the same frames would give other keypoints, so that caches are not reused
MAX_PEOPLE = 3  # followed at once; another who moves takes the place of the least active
_SMALL = 0.16  # shoulders, of the picture's longer side
_HALF = 0.55  # of that side, with some overlap

# In shoulder widths.
_SAME_HEAD = 0.45
_MAX_MOVE = 1.0  # a face farther than this from where someone was lost is someone else's
_CLOSE_LOOK = 4.0


class Tracker:
    def __init__(self, networks: CropNetworks, spelling: bool = False, new_rater: NewRater | None = None) -> None:
        self._networks = networks
        self._spelling = spelling
        self._numbers = count()
        self._people = [PersonTracker(next(self._numbers), spelling)]
        self._turns = Turns(new_rater)
        self._search = MotionSearch()
        self._has_surveyed = False
        self._new_faces: list[Face] = []  # detected in this frame, and perhaps not followed yet

    def step(self, frame: Frame, rate_share: float = 1) -> Steps[Keypoints]:
        image = InputImage(frame.pixels, self._networks)
        found = {}
        for person in self._people:
            find_body = partial(self._find_again, image, person)
            found[person] = yield from person.step(image, frame, rate_share, find_body, alone=len(self._people) == 1)
        if not any(person.is_close_up for person in self._people):
            if shown := self._search(image.thumbnail, frame, self._people):
                self._new_faces += yield from _faces(image, shown)
            yield from self._survey(image)
            yield from self._add_newcomers(image, frame, found)
        self._new_faces.clear()
        self._people = self._worth_following(list(found))
        return (yield from self._turns([found[person] for person in self._people]))

    def _survey(self, image: InputImage) -> Steps[None]:
        """Once, if someone is small: there may be others of that size who keep still, as in a call's grid."""
        height, width = image.pixels.shape[:2]
        small = (each.in_view and each.shoulder_width < _SMALL * max(width, height) for each in self._people)
        if not self._has_surveyed and any(small):
            self._has_surveyed = True
            size = np.array([width, height])
            side = _HALF * max(width, height)
            for centre in (np.minimum(side, size) / 2, size - np.minimum(side, size) / 2):
                self._new_faces += yield from _faces(image, upright(centre, side))

    def _add_newcomers(self, image: InputImage, frame: Frame, found: dict[PersonTracker, Keypoints]) -> Steps[None]:
        unknown = (
            face
            for face in self._new_faces
            if not any(_is_at(person, face, _SAME_HEAD) or person.has_hand_at(face.centre) for person in found)
        )
        for face in islice(unknown, MAX_PEOPLE - 1):
            newcomer = PersonTracker(next(self._numbers), self._spelling)
            keypoints = yield from newcomer.step(image, frame, 1, partial(_given, face), alone=False)
            if newcomer.is_upright and _is_at(newcomer, face, _SAME_HEAD):
                found[newcomer] = keypoints

    def close(self) -> None:
        """The networks are shared, so there is nothing to free."""

    def _find_again(self, image: InputImage, person: PersonTracker) -> Steps[Crop | None]:
        """The body of someone whose pose was lost. Anyone will do for someone alone: the nearest to the camera."""
        alone = len(self._people) == 1
        whole = whole_picture(image.pixels.shape[1], image.pixels.shape[0])
        faces = (yield from _faces(image, whole)) if alone else []
        self._new_faces += faces[1:]
        side = _CLOSE_LOOK * person.shoulder_width
        if not faces and person.is_upright and not person.is_close_up and (not alone or side < whole.side / 2):
            nearby = yield from _faces(image, upright(person.mouth, side))
            faces = [face for face in nearby if _is_at(person, face, _MAX_MOVE)]
        return faces[0].body if faces else None

    def _worth_following(self, people: list[PersonTracker]) -> list[PersonTracker]:
        """Without those who have left, or whose pose has slid on to someone else. There is always one."""
        kept: list[PersonTracker] = []
        for person in people:
            if person.in_view and not any(_have_one_head(person, other) for other in kept):
                kept.append(person)
        while len(kept) > MAX_PEOPLE:
            leaving = self._turns.least_active([person.number for person in kept if person in self._people])
            kept = [person for person in kept if person.number != leaving]
        return kept or people[:1]


def _faces(image: InputImage, shown: Crop) -> Steps[list[Face]]:
    boxes, logits = yield from image.infer("person", shown)
    return detected_faces(boxes, logits, shown)


def _given(face: Face) -> Steps[Crop | None]:
    yield from ()
    return face.body


def _is_at(person: PersonTracker, face: Face, shoulder_widths: float) -> bool:
    return person.in_view and math.dist(person.mouth, face.centre) < shoulder_widths * person.shoulder_width


def _have_one_head(one: PersonTracker, other: PersonTracker) -> bool:
    return math.dist(one.mouth, other.mouth) < _SAME_HEAD * max(one.shoulder_width, other.shoulder_width)
