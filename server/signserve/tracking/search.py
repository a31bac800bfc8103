"""Where to look for someone who is not followed yet: where the picture moves, away from those who are."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from signserve.media.frame import Frame, Pixels
from signserve.tracking.changes import THUMBNAIL_SIZE, Box, Changes
from signserve.tracking.crops import Crop, upright
from signserve.tracking.person import PersonTracker

_WATCH_MS = 120
_MIN_CELLS = 2  # of the thumbnail, side by side
_MIN_SHARE_BESIDE = 0.6
# A place that goes on moving, such as a curtain, is looked at half as often each time, until it has been still a while.
_MAX_DOUBLINGS = 5
_FORGET_MS = 4000
# A token bucket bounds the looks at all places together.
_LOOKS_A_SECOND = 2
_MAX_LOOKS = 4
_SIDES = (0.45, 0.25)  # of the picture's longer side, for a place's looks in turn
_MIN_SIDE = 2.5  # times the movement's extent
_RAISED_BY = 0.2  # of the side, since a face is above the hands


class MotionSearch:
    def __init__(self) -> None:
        self._earlier: tuple[Pixels, list[Box]] | None = None
        self._watched_ms = -math.inf
        self._stirs = False
        self._looks_left = float(_MAX_LOOKS)
        self._looks = np.zeros(THUMBNAIL_SIZE[::-1], int)
        self._due_ms = np.full(THUMBNAIL_SIZE[::-1], -np.inf)

    def __call__(self, thumbnail: Pixels, frame: Frame, people: Sequence[PersonTracker]) -> Crop | None:
        """What to show the person detector now, if anything."""
        elapsed_ms = frame.t_ms - self._watched_ms
        if elapsed_ms < _WATCH_MS:
            return None
        self._watched_ms = frame.t_ms
        self._looks_left = min(self._looks_left + elapsed_ms * _LOOKS_A_SECOND / 1000, _MAX_LOOKS)
        taken = [box for person in people for box in person.boxes(len(frame.pixels))]
        earlier, self._earlier = self._earlier, (thumbnail, taken)
        if earlier is None or self._looks_left < 1:
            return None
        changes = Changes(earlier[0], thumbnail, frame.pixels)
        everywhere = int(np.count_nonzero(changes.cells))
        for person in people:
            for box in person.boxes_now(len(frame.pixels), frame.t_ms):
                changes.ignore(box)
        # Movement beside someone at rest is their own, unless it goes on while they keep still.
        beside = int(np.count_nonzero(changes.cells))
        stirred, self._stirs = self._stirs, beside >= max(_MIN_CELLS, _MIN_SHARE_BESIDE * everywhere)
        if not (stirred and self._stirs):
            for box in (*earlier[1], *taken):
                changes.ignore(box)
        moving = changes.cells & (self._due_ms <= frame.t_ms)
        return self._look_at_largest(moving, frame) if np.count_nonzero(moving) >= _MIN_CELLS else None

    def _look_at_largest(self, moving: np.ndarray, frame: Frame) -> Crop | None:
        _, places = cv2.connectedComponents(cv2.dilate(moving.astype(np.uint8), np.ones((3, 3), np.uint8)))
        sizes = np.bincount(places[moving])
        if sizes.max() < _MIN_CELLS:
            return None
        place = places == sizes.argmax()
        self._looks[self._due_ms + _FORGET_MS < frame.t_ms] = 0
        looks = int(np.median(self._looks[place]))
        self._looks[place] = looks + 1
        self._due_ms[place] = frame.t_ms + _WATCH_MS * 2 ** min(looks, _MAX_DOUBLINGS)
        self._looks_left -= 1
        size = np.array(frame.pixels.shape[1::-1])
        points = (np.argwhere(place & moving)[:, ::-1] + 0.5) * size / THUMBNAIL_SIZE
        side = min(max(_SIDES[looks % len(_SIDES)] * size.max(), _MIN_SIDE * np.ptp(points, axis=0).max()), size.max())
        margin = np.minimum(side, size) / 2
        return upright(np.clip(points.mean(0) - (0, _RAISED_BY * side), margin, size - margin), float(side))
