"""Advice on framing, given once a fault has lasted, and taken back once it has gone."""

import math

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


def framing(frame: Keypoints, pixels: Pixels | None) -> str:
    if pixels is not None and pixels[::16, ::16].mean() < _DARK:
        return "too_dark"
    (left_x, left_y), (right_x, right_y) = (frame.points[11:13, :2] * (frame.width, frame.height)).tolist()
    width = math.hypot(left_x - right_x, left_y - right_y)
    if not width > 0:
        return "no_person"
    x, y, eyes = (left_x + right_x) / 2, (left_y + right_y) / 2, frame.points[2, 1]
    if frame.height - y < 0.45 * width or eyes < 0.03:
        return "too_close"
    if width < 0.1 * min(frame.width, frame.height):
        return "too_far"
    return "off_centre" if min(x, frame.width - x) < 0.55 * width else "ok"


class Hinter:
    def __init__(self) -> None:
        self._told = self._seen = "ok"
        self._since_ms = 0.0

    def __call__(self, frame: Keypoints, pixels: Pixels | None) -> str | None:
        """The code of a hint to give now, if there is a new one."""
        code = framing(frame, pixels)
        if code != self._seen:
            self._seen, self._since_ms = code, frame.t_ms
        if code == self._told or frame.t_ms - self._since_ms < _PATIENCE_MS:
            return None
        self._told = code
        return code
