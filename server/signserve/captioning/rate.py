"""One stream's frame rate.

A busy server sets a target for all its streams, as a share of the full rate. The rest depends on the client:

    client                                      its frames               the tracker and the captioner work at
    sends a frame with another unanswered       thinned to the target    the target
    waits for answers, and follows `rate`       all used                 the target
    waits for answers, and sends every frame    all used                 the full rate; it cannot build up lag
"""

from signserve.media.frame import FrameSampler

# The least and the most of the stream's time that one frame counts for.
_MIN_INTERVAL_S = 1 / 60
_MAX_INTERVAL_S = 0.2
_FOLLOWS_RATE = 0.9  # of the target's interval between frames, to allow for jitter
# A token bucket tells a camera from a replay: the clock fills it, and the stream's own time drains it.
_MAX_SPEED = 1.25  # times the clock's
_MAX_CREDIT_S = 1.0  # a burst that a poor network may cause
_MIN_CREDIT_S = -0.5


class StreamRate:
    """Decides which frames are used, how much work each gets, and whether it is urgent. It reads no clock."""

    def __init__(self, full_fps: float) -> None:
        self.full_fps = full_fps
        self._target_share = 1.0
        self._sampler = FrameSampler(full_fps)
        self._unanswered = 0
        self._pipelined = False
        self._last_ms = 0.0
        self._interval_s = _MIN_INTERVAL_S  # between the last two frames that were used
        self._credit_s = _MAX_CREDIT_S
        self._credited_s = float("-inf")

    @property
    def target_fps(self) -> int:
        return round(self.full_fps * self._target_share)

    @property
    def rate_share(self) -> float:
        """For the tracker and the captioner."""
        follows = self._interval_s * self.full_fps * self._target_share > _FOLLOWS_RATE
        return self._target_share if self._pipelined or follows else 1

    def set_target(self, share: float) -> bool:
        """Whether it is a new one, which the client should be told."""
        changed = share != self._target_share
        self._target_share = share
        return changed

    def frame_received(self) -> None:
        self._pipelined |= self._unanswered > 0
        self._unanswered += 1

    def frame_answered(self) -> None:
        self._unanswered -= 1

    def accept(self, t_ms: float, *, is_picture: bool) -> bool:
        """Whether to use a frame. Keypoints are cheap, so they are thinned only under load."""
        share = self._target_share if self._pipelined else 1
        self._sampler.fps = self.full_fps * share
        if (is_picture or share < 1) and not self._sampler.wants(t_ms):
            return False
        self._interval_s = min(max((t_ms - self._last_ms) / 1000, _MIN_INTERVAL_S), _MAX_INTERVAL_S)
        self._last_ms = t_ms
        return True

    def restart(self) -> None:
        """Forgets the times so far: the next frame is used, whatever its own."""
        self._sampler = FrameSampler(self.full_fps)

    def keeps_to_the_clock(self, arrived_s: float) -> bool:
        """Charges for one frame. False while the stream's time runs ahead, as a replay's or a flood's does."""
        credit_s = self._credit_s + arrived_s - self._credited_s - self._interval_s / _MAX_SPEED
        self._credit_s = min(max(credit_s, _MIN_CREDIT_S), _MAX_CREDIT_S)
        self._credited_s = arrived_s
        return credit_s > 0
