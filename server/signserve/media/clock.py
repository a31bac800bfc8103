"""A video's times as a player counts them, and the limits on them."""

import math

from signserve.errors import SignserveError

_USUAL_INTERVAL_S = 1 / 30
_RESTART_S = 0.25  # a step back by more than this is no slip in the order of frames
_MAX_FPS = 1000
_MAX_BURST = 100  # frames beyond that rate, as when a recorder catches up


class VideoClock:
    """Where a file's own times start again, as in recordings that were joined, these go on from the last."""

    def __init__(self, max_seconds: float) -> None:
        self._max_seconds = max_seconds
        self._frames = 0
        self._first_s = 0.0
        self._last_s = -math.inf
        self._interval_s = _USUAL_INTERVAL_S
        self._offset_s: float | None = None
        self._start_s: float | None = None
        self._max_gap_s = math.inf

    def begin_segment(self, start_s: float | None, max_gap_s: float) -> None:
        """`start_s` is when its earliest track starts, which may be the sound. A gap over `max_gap_s` is a join."""
        self._offset_s = None
        self._start_s = start_s
        self._max_gap_s = max_gap_s

    def __call__(self, stamp_s: float | None) -> float | None:
        """The time of the next frame, or None for one that is no later than the last."""
        next_s = self._last_s + self._interval_s if self._frames else 0
        if stamp_s is None:
            stamp_s = next_s - (self._offset_s or 0)
        if self._offset_s is None:
            start_s = stamp_s if self._start_s is None else min(max(self._start_s, 0), stamp_s)
            self._offset_s = next_s - start_s
        elif not -_RESTART_S < stamp_s + self._offset_s - self._last_s < self._max_gap_s:
            self._offset_s = next_s - stamp_s
        time_s = stamp_s + self._offset_s
        self._first_s = self._first_s if self._frames else time_s
        self._frames += 1
        self._check(max(time_s, self._last_s) - self._first_s)
        if time_s <= self._last_s:
            return None
        self._interval_s = min(time_s - self._last_s, _RESTART_S) if self._frames > 1 else _USUAL_INTERVAL_S
        self._last_s = time_s
        return time_s

    def _check(self, length_s: float) -> None:
        if length_s > self._max_seconds:
            message = f"The video is longer than {self._max_seconds:g} s. Send a shorter part."
            raise SignserveError("too_long", message, 413)
        if self._frames > length_s * _MAX_FPS + _MAX_BURST:
            raise self.too_fast()

    def too_fast(self) -> SignserveError:
        fault = f"The video has {self._frames} frames in {1000 * (self._last_s - self._first_s):.0f} ms"
        advice = "Save it again with its true rate, as with `ffmpeg -r 30 -i IN OUT`."
        return SignserveError("damaged_video", f"{fault}, which no camera films. {advice}")
