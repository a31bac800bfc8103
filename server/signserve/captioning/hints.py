"""Advice on framing: a stream's hints, and the warnings on a file's answer."""

import math
from collections import Counter

from signserve.keypoints import landmarks
from signserve.keypoints.plausibility import MAX_INTERVAL_MS, MIN_INTERVAL_MS, WRONG_TIME_UNIT, Body
from signserve.keypoints.track import Keypoints
from signserve.media.frame import Pixels
from signserve.protocol import Hint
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
_PATIENCE_MS = 1000
_JUDGE_EVERY_MS = 190
_HAND_PATIENCE_MS = 500  # no sign lasts much longer
_ODD_INTERVALS = 10  # in a row, since the stream's own time cannot then measure the patience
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


class Hinter:
    """Gives a hint once a fault has lasted, and takes it back once it has gone."""

    def __init__(self, needs_body: bool) -> None:
        self._needs_body = needs_body
        self._told = self._seen = "ok"
        self._since_ms = 0.0
        self._judged_ms = -math.inf
        self._last_ms = math.nan
        self._odd_intervals = 0

    def on_time(self, t_ms: float) -> Hint | None:
        """For every frame that comes, used or not."""
        is_odd = 0 < t_ms - self._last_ms < MIN_INTERVAL_MS or t_ms - self._last_ms > MAX_INTERVAL_MS
        self._odd_intervals = self._odd_intervals + 1 if is_odd else 0
        self._last_ms = t_ms
        if self._odd_intervals < _ODD_INTERVALS or self._told == "bad_units":
            return None
        self._told = "bad_units"
        return Hint(code="bad_units", message=f"No camera films at the rate of these frames. {WRONG_TIME_UNIT}")

    def __call__(self, frame: Keypoints, pixels: Pixels | None, fault: str | None = None) -> Hint | None:
        """`fault` says why the frame's keypoints cannot be a person's."""
        is_mistimed = self._odd_intervals >= _ODD_INTERVALS
        if self._seen == self._told and frame.t_ms - self._judged_ms < _JUDGE_EVERY_MS:
            return None
        self._judged_ms = frame.t_ms
        code = "bad_units" if fault or is_mistimed else framing(frame, pixels, self._needs_body)
        if code != self._seen:
            self._seen = code
            self._since_ms = frame.t_ms
        patience_ms = _HAND_PATIENCE_MS if code == "hand_not_found" else _PATIENCE_MS
        if code == self._told or frame.t_ms - self._since_ms < patience_ms:
            return None
        self._told = code
        return Hint(code=code, message=fault or HINTS[code])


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
