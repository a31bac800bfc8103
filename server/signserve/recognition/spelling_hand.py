"""Picks the hand that may be spelling, frame by frame: the higher one, with or without a body in view."""

import cmath
import math

from signserve.keypoints import skeleton
from signserve.keypoints.skeleton import BODY, KNUCKLE, REST_LINE, SHOULDERS, as_points
from signserve.keypoints.track import Floats, Keypoints
from signserve.recognition.features.hands import palm_size

# Distances in palms.
_SWITCH_MARGIN = 1.0  # the other hand takes over only when it is this much higher
_MAX_JUMP = 2.5  # a hand farther than this from the last one is the other hand
_LEVEL = 2.0  # two hands that differ by less in height are level
_REMEMBERED_MS = 300


class HandPicker:
    """`is_paired` says whether the last frame had two hands up and level, as a sign may and spelling does not."""

    def __init__(self) -> None:
        self.is_paired = False
        self._last = 0j
        self._last_ms = -math.inf

    def __call__(self, frame: Keypoints) -> Floats | None:
        """Its (21, 2) points, in picture heights."""
        flat = skeleton.in_picture_heights(frame.points, frame.width / frame.height)
        points = as_points(flat)
        hands = points[: BODY.start].reshape(2, -1)
        left, right = points[SHOULDERS].tolist()
        rest_line = (left + right).imag / 2 + REST_LINE * skeleton.distance(left, right)  # NaN with no body
        knuckles = hands[:, KNUCKLE].tolist()
        raised = [
            (side, palm)
            for side, total in enumerate(hands.sum(1).tolist())
            if cmath.isfinite(total) and not knuckles[side].imag > rest_line and (palm := float(palm_size(hands[side])))
        ]
        self.is_paired = len(raised) == 2 and abs((knuckles[0] - knuckles[1]).imag) < _LEVEL * raised[0][1]
        if not raised:
            return None
        remembered = frame.t_ms - self._last_ms <= _REMEMBERED_MS
        nearest, palm = min(raised, key=lambda each: abs(knuckles[each[0]] - self._last))
        is_same = remembered and abs(knuckles[nearest] - self._last) < _MAX_JUMP * palm
        if remembered and not is_same and knuckles[nearest].imag > self._last.imag and len(raised) == 1:
            return None  # the spelling hand is lost for a moment, and the other one is no stand-in
        side, _ = min(
            raised, key=lambda each: knuckles[each[0]].imag - (is_same and each[0] == nearest) * _SWITCH_MARGIN * palm
        )
        self._last, self._last_ms = knuckles[side], frame.t_ms
        return flat[skeleton.HANDS[side]]
