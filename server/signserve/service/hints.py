"""Advice on framing, given once a fault has lasted, and taken back once it has gone."""

import math

from signserve.keypoints import landmarks
from signserve.keypoints.track import Keypoints
from signserve.media.frame import Pixels

HINTS = {
    "ok": "The framing is good.",
    "no_person": "Nobody is in view. Sit so that your head and shoulders show.",
    "too_dark": "The picture is dark. Turn toward a light.",
    "too_close": "Move back, or tilt the camera, so that your head and chest show.",
    "too_far": "Move closer, so that your fingers can be made out.",
    "off_centre": "Move toward the middle, so that both hands have room.",
}
_PATIENCE_MS = 1000
_DARK = 35  # mean level, of 255
_MIN_CHEST = 0.45  # shoulder widths in view below the shoulders, where most signs are made
_MIN_SIDE_ROOM = 0.55  # shoulder widths from the middle to the picture's edge
_MIN_HEADROOM = 0.03  # of the picture, above the eyes
_MIN_SHOULDERS = 0.1  # of the picture; narrower than this, a finger is a few pixels


def framing(frame: Keypoints, pixels: Pixels | None, needs_body: bool = True) -> str:
    if pixels is not None and pixels[::16, ::16].mean() < _DARK:
        return "too_dark"
    if not needs_body:
        return "ok"
    (left_x, left_y), (right_x, right_y) = (
        frame.points[landmarks.SHOULDERS, :2] * (frame.width, frame.height)
    ).tolist()
    width = math.hypot(left_x - right_x, left_y - right_y)
    if not width > 0:
        return "no_person"
    x = (left_x + right_x) / 2
    y = (left_y + right_y) / 2
    eyes = frame.points[landmarks.EYES[0], 1]
    if frame.height - y < _MIN_CHEST * width or eyes < _MIN_HEADROOM:
        return "too_close"
    if width < _MIN_SHOULDERS * min(frame.width, frame.height):
        return "too_far"
    return "off_centre" if min(x, frame.width - x) < _MIN_SIDE_ROOM * width else "ok"


class Hinter:
    def __init__(self, needs_body: bool) -> None:
        self._needs_body = needs_body
        self._told = self._seen = "ok"
        self._since_ms = 0.0

    def __call__(self, frame: Keypoints, pixels: Pixels | None) -> str | None:
        """The code of a hint to give now, if there is a new one."""
        code = framing(frame, pixels, self._needs_body)
        if code != self._seen:
            self._seen = code
            self._since_ms = frame.t_ms
        if code == self._told or frame.t_ms - self._since_ms < _PATIENCE_MS:
            return None
        self._told = code
        return code
