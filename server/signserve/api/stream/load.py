"""Near saturation, lowers the frame rate of every stream alike, so that lag stays low and nobody is turned away.

The signal is queueing delay: how long a frame spends not being worked on, whether it waits for a core, a GPU or
Python's lock. Lateness builds up while delays are long, and lowers the rate. After a calm spell a higher one is tried.
"""

import math

RATE_SHARES = tuple(fps / 15 for fps in (15, 12, 10, 8, 6))  # of the full rate

LATE_S = 0.055  # a delay that, with the frame's own work, nears the 100 ms that streams are answered in
_TOLERATED = 0.06  # the share of the time in which frames may be late
_MAX_LATENESS_A_FRAME_S = 0.025  # so that one hiccup is not enough
_LOWER_AT_S = 0.08  # of lateness beyond what is tolerated
_LOWEST_AT_S = 0.55  # for the last step down, which loses far more signs than the others
_OVERLOADED_AT_S = 2.0  # of the same, at the lowest rate
_SETTLING_S = 0.15  # the frames that were queued before a cut are still late after it

_MEAN_OVER_S = 0.5
_MAX_SAMPLE_S = 0.1  # the longest time that one frame speaks for
_CALM_S = 0.018  # a mean delay that leaves room for more
_UNLOADED_S = 0.0013  # and one that shows that the load has gone, so that there is no need to back off
_MIN_BACKOFF_S = 1.5  # of calm before a higher rate is tried; it doubles each time that a try fails
_MAX_BACKOFF_S = 24.0
_TRIAL_S = 6.0  # a cut within this long of a rise means that the try failed

_LIGHT_FRAME_GAP_S = 0.05
_IDLE_S = 2  # with no frame for this long, all is forgotten


class ServerLoad:
    """One for all of a process's streams. It reads no clock."""

    def __init__(self) -> None:
        self._recorded_s = -math.inf
        self._reset()

    def _reset(self) -> None:
        self._level = 0
        self._backoff_s = _MIN_BACKOFF_S
        self._lateness_s = self._calm_s = self._mean_delay_s = 0.0
        self._lowered_s = self._raised_s = -math.inf

    def rate_share(self, now_s: float) -> float:
        return RATE_SHARES[self._level] if now_s - self._recorded_s < _IDLE_S else 1

    def is_overloaded(self, now_s: float) -> bool:
        """Whether frames have been late for a while even at the lowest rate."""
        return self._lateness_s >= _OVERLOADED_AT_S and now_s - self._recorded_s < _IDLE_S

    def record(self, delay_s: float, now_s: float, *, used_a_thread: bool = True) -> None:
        """A live frame is done.

        Most keypoint frames are handled on the event loop, and never queue for a thread. Counting all their short
        delays would hide a long queue, so they count only when no other frame has been recorded lately.
        """
        since_s = now_s - self._recorded_s
        if not used_a_thread and since_s <= _LIGHT_FRAME_GAP_S:
            return
        if since_s >= _IDLE_S:
            self._reset()
        span_s = min(since_s, _MAX_SAMPLE_S)
        self._recorded_s = now_s
        self._mean_delay_s += (delay_s - self._mean_delay_s) * span_s / _MEAN_OVER_S
        if now_s - self._lowered_s < _SETTLING_S:
            return
        if delay_s > LATE_S:
            self._lateness_s += min(span_s, _MAX_LATENESS_A_FRAME_S) * (1 - _TOLERATED)
        else:
            self._lateness_s = max(min(self._lateness_s, _OVERLOADED_AT_S) - span_s * _TOLERATED, 0)
        self._calm_s = self._calm_s + span_s if self._mean_delay_s < _CALM_S else 0
        levels_left = len(RATE_SHARES) - 1 - self._level
        if levels_left and self._lateness_s > (_LOWER_AT_S if levels_left > 1 else _LOWEST_AT_S):
            self._lower(2 if delay_s > 2 * LATE_S and levels_left > 2 else 1, now_s)
        elif self._level and self._calm_s >= (self._backoff_s if self._mean_delay_s > _UNLOADED_S else _MIN_BACKOFF_S):
            self._level -= 1
            self._lateness_s = self._calm_s = 0
            self._raised_s = now_s

    def _lower(self, levels: int, now_s: float) -> None:
        self._level += levels
        self._lateness_s = 0
        self._lowered_s = now_s
        if now_s - self._raised_s < _TRIAL_S:
            self._backoff_s = min(2 * self._backoff_s, _MAX_BACKOFF_S)
            self._raised_s = -math.inf


class QueueingDelay:
    """Measures how long other streams keep one stream's frames waiting.

    A frame's time behind the stream's own last frame counts only as far as that one was kept waiting too. So a burst
    from a poor network, or one client's huge pictures, does not pass for a busy server.
    """

    def __init__(self) -> None:
        self._done_s = -math.inf
        self._delay_s = 0.0

    def __call__(self, arrived_s: float, worked_s: float, now_s: float) -> float:
        """Of a frame that is now done."""
        behind_s = max(self._done_s - arrived_s, 0)
        self._delay_s = now_s - arrived_s - worked_s - max(behind_s - self._delay_s, 0)
        self._done_s = now_s
        return self._delay_s
