"""Near saturation, lowers the frame rate of every stream alike, so that lag stays low and nobody is turned away."""

import math

SHARES = tuple(fps / 15 for fps in (15, 12, 10, 8, 6))  # of the full rate
_LATE_S, _CALM_S = 0.045, 0.008  # a frame's wait that is too long, and a mean wait that leaves room for more
_TOLERATED = 0.06  # the share of the time in which frames may be late
_LOWER_AT_S, _FULL_AT_S = 0.06, 2.0  # of lateness beyond that
_SETTLING_S = 0.25  # the frames that were queued before a cut are still late after it
_PATIENCE_S = (1.5, 24.0)  # the calm that it takes to try a higher rate; it doubles each time that the try fails
_IDLE_S = 2


class Governor:
    """It goes by how long frames wait, whether for a core, a GPU or Python's lock. It reads no clock of its own."""

    def __init__(self) -> None:
        self._noted_s = -math.inf
        self._reset()

    def _reset(self) -> None:
        self._level, self._patience_s = 0, _PATIENCE_S[0]
        self._lateness_s = self._calm_s = self._mean_wait_s = 0.0
        self._lowered_s = self._raised_s = -math.inf

    def share(self, now_s: float) -> float:
        return SHARES[self._level] if now_s - self._noted_s < _IDLE_S else 1

    def is_full(self, now_s: float) -> bool:
        """Whether frames have been late for a while even at the lowest rate."""
        return self._lateness_s >= _FULL_AT_S and now_s - self._noted_s < _IDLE_S

    def wants_light_frames(self, now_s: float) -> bool:
        """Frames that needed no thread hardly wait, and would drown out those that do, if there are any."""
        return now_s - self._noted_s > 0.05

    def note(self, waited_s: float, now_s: float) -> None:
        """A frame is done, and spent this long not being worked on."""
        if now_s - self._noted_s >= _IDLE_S:
            self._reset()
        span_s, self._noted_s = min(now_s - self._noted_s, 0.1), now_s
        self._mean_wait_s += (waited_s - self._mean_wait_s) * span_s / 0.5
        if now_s - self._lowered_s < _SETTLING_S:
            return
        if waited_s > _LATE_S:
            self._lateness_s += min(span_s, 0.025) * (1 - _TOLERATED)  # one hiccup is not enough
        else:
            self._lateness_s = max(min(self._lateness_s, _FULL_AT_S) - span_s * _TOLERATED, 0)
        self._calm_s = self._calm_s + span_s if self._mean_wait_s < _CALM_S else 0
        if self._lateness_s > _LOWER_AT_S and self._level < len(SHARES) - 1:
            self._level = min(self._level + (2 if waited_s > 2 * _LATE_S else 1), len(SHARES) - 1)
            self._lateness_s, self._lowered_s = 0, now_s
            if now_s - self._raised_s < 4 * _PATIENCE_S[0]:
                self._patience_s, self._raised_s = min(2 * self._patience_s, _PATIENCE_S[1]), -math.inf
        elif self._level and self._calm_s >= (self._patience_s if self._mean_wait_s > _CALM_S / 6 else _PATIENCE_S[0]):
            self._level, self._lateness_s, self._calm_s, self._raised_s = self._level - 1, 0, 0, now_s
