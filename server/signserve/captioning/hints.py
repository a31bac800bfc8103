"""A stream's hints: advice on framing, given once a fault has lasted."""

import math

import numpy as np

from signserve.inputs.framing import HINTS, framing
from signserve.keypoints.plausibility import WRONG_TIME_UNIT, seeming_unit
from signserve.keypoints.track import Keypoints
from signserve.media.frame import Pixels
from signserve.protocol import Hint

_PATIENCE_MS = 1000
_JUDGE_EVERY_MS = 190
_HAND_PATIENCE_MS = 500  # no sign lasts much longer
_ODD_INTERVALS = 10  # in a row, since the stream's own time cannot then measure the patience


class Hinter:
    """Gives a hint once a fault has lasted, and takes it back once it has gone.

    `unseen_ms` is how long neither a body nor a hand has been seen.
    """

    def __init__(self, needs_body: bool) -> None:
        self.needs_body = needs_body
        self.unseen_ms = 0.0
        self._told = self._seen = "ok"
        self._since_ms = 0.0
        self._judged_ms = -math.inf
        self._last_ms = math.nan
        self._odd_intervals = 0

    def on_time(self, t_ms: float) -> Hint | None:
        """For every frame that comes, used or not."""
        unit = seeming_unit(t_ms - self._last_ms)
        self._odd_intervals = self._odd_intervals + 1 if unit else 0
        self._last_ms = t_ms
        if self._odd_intervals < _ODD_INTERVALS or self._told == "bad_units":
            return None
        self._told = "bad_units"
        return Hint(code="bad_units", message=f"The frames' times seem to be in {unit}. {WRONG_TIME_UNIT}")

    def __call__(self, frame: Keypoints, pixels: Pixels | None, fault: str | None = None) -> Hint | None:
        """`fault` says why the frame's keypoints cannot be a person's."""
        is_mistimed = self._odd_intervals >= _ODD_INTERVALS
        if self._seen == self._told and frame.t_ms - self._judged_ms < _JUDGE_EVERY_MS:
            return None
        is_unseen = self._judged_ms > -math.inf and np.isnan(frame.points[:, 0]).all()
        self.unseen_ms = self.unseen_ms + frame.t_ms - self._judged_ms if is_unseen else 0
        self._judged_ms = frame.t_ms
        code = "bad_units" if fault or is_mistimed else framing(frame, pixels, self.needs_body)
        if code != self._seen:
            self._seen = code
            self._since_ms = frame.t_ms
        patience_ms = _HAND_PATIENCE_MS if code == "hand_not_found" else _PATIENCE_MS
        if code == self._told or frame.t_ms - self._since_ms < patience_ms:
            return None
        self._told = code
        return Hint(code=code, message=fault or HINTS[code])
