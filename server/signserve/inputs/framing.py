"""What is wrong with how the signer is framed, in one frame or over a file."""

from collections import Counter

from signserve.keypoints import landmarks
from signserve.keypoints.plausibility import Body
from signserve.keypoints.track import Keypoints
from signserve.media.frame import Pixels
from signserve.schemas import Notice
from signserve.tracking.exposure import light_level

HINTS = {
    "ok": "The framing is good.",
    "no_person": "Nobody is in view. Sit so that your head and shoulders show.",
    "too_dark": "The picture is dark. Turn toward a light.",
    "too_close": "Move back, or tilt the camera, so that your head and chest show.",
    "too_far": "Move closer, so that your fingers can be made out.",
    "off_centre": "Move toward the middle, so that both hands have room.",
    "hand_not_found": "An arm is up, but its hand is not found. Take off any gloves, and keep the hand in the light.",
    "several_people": "Several people are in view. Captions follow whoever signs, one at a time.",
}
_DARK = 40  # of 255, by `light_level`
_MIN_CHEST = 0.45  # shoulder widths in view below the shoulders, where most signs are made
_MIN_SIDE_ROOM = 0.55  # shoulder widths from the middle to the picture's edge
_RAISED_WRIST = 0.5  # shoulder widths below the shoulders, which is above folded arms
_MIN_HEADROOM = 0.03  # of the picture, above the eyes
_MIN_SHOULDERS = 0.1  # of the picture; narrower than this, a finger is a few pixels
_MIN_VISIBILITY = 0.5


def framing(frame: Keypoints, pixels: Pixels | None, needs_body: bool = True) -> str:
    if pixels is not None and light_level(pixels, frame) < _DARK:
        return "too_dark"
    if not needs_body:
        return "ok"
    body = Body(frame)
    if not body.width > 0:
        return "no_person"
    if frame.people > 1:  # the rest is advice to someone at their own camera
        return "several_people"
    aspect = frame.width / frame.height
    if 1 - body.middle.imag < _MIN_CHEST * body.width or frame.points[landmarks.EYES[0], 1] < _MIN_HEADROOM:
        return "too_close"
    if body.width < _MIN_SHOULDERS * min(aspect, 1):
        return "too_far"
    if min(body.middle.real, aspect - body.middle.real) < _MIN_SIDE_ROOM * body.width:
        return "off_centre"
    return "hand_not_found" if _misses_a_hand(frame, body) else "ok"


def _misses_a_hand(frame: Keypoints, body: Body) -> bool:
    line = min(body.middle.imag + _RAISED_WRIST * body.width, 1)
    return not body.has_hands and any(
        0 < x < 1 and 0 < y < line and not visibility < _MIN_VISIBILITY
        for x, y, _, visibility in frame.points[landmarks.WRISTS].tolist()
    )


class FramingTally:
    """Counts a file's frames by what is wrong with them."""

    def __init__(self) -> None:
        self._counts = Counter[str]()

    def add(self, frame: Keypoints) -> None:
        body = Body(frame)
        counts = self._counts
        counts["people"] += frame.people > 1
        counts["body"] += body.width > 0
        counts["head_out"] += body.head_is_out
        counts["hands"] += body.has_hands
        counts["missed"] += _misses_a_hand(frame, body)

    @property
    def has_body(self) -> bool:
        return self._counts["body"] > 0

    @property
    def has_hands(self) -> bool:
        return self._counts["hands"] > 0

    @property
    def head_is_out(self) -> bool:
        return self._counts["head_out"] > self._counts["body"] / 2

    def warnings(self, *, needs_body: bool) -> list[Notice]:
        too_close = needs_body and self.head_is_out  # the arms are then a guess too
        faults = {
            "several_people": self._counts["people"] > 1,
            "too_close": too_close,
            "hand_not_found": not too_close and self._counts["missed"] > self._counts["hands"] + 1,
        }
        return [Notice(code=code, message=HINTS[code]) for code, holds in faults.items() if holds]
