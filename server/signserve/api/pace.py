"""How one stream's client sends, which decides how a busy server treats it."""

from signserve.keypoints.json_format import is_time

_CREDIT_S = (-0.5, 1.0)
_STEP_S = (1 / 60, 0.2)  # the least and the most of the stream's time that one piece of work counts for
_SLACK = 1.25


class Pace:
    """`impatient` is set once a frame has been sent with another unanswered.

    A client that never does so cannot build up lag, so it keeps all its frames whatever the rate.
    `step_s` is the time between its last two frames that were used.
    """

    def __init__(self, now_s: float) -> None:
        self.impatient, self.step_s = False, 0.0
        self._unanswered = 0
        self._done_s, self._waited_s = now_s, 0.0
        self._credit_s, self._asked_s, self._last_ms = _CREDIT_S[1], now_s, 0.0

    def arrived(self) -> None:
        self.impatient |= self._unanswered > 0
        self._unanswered += 1

    def answered(self) -> None:
        self._unanswered -= 1

    def waited_s(self, arrived_s: float, worked_s: float, now_s: float) -> float:
        """How long other streams kept a frame that is now done waiting.

        Its time behind the stream's own last frame counts only as far as that one was kept waiting too. So a burst
        from a poor network, or one client's huge pictures, does not pass for a busy server.
        """
        behind_s = max(self._done_s - arrived_s, 0)
        self._done_s, self._waited_s = now_s, now_s - arrived_s - worked_s - max(behind_s - self._waited_s, 0)
        return self._waited_s

    def is_live(self, t_ms: object, now_s: float) -> bool:
        """False while the stream's time runs ahead of the clock, as a replay's or a flood's does, and no camera's."""
        last_ms, self._last_ms = self._last_ms, float(t_ms) if is_time(t_ms) else self._last_ms
        self.step_s = min(max((self._last_ms - last_ms) / 1000, _STEP_S[0]), _STEP_S[1])
        credit_s = self._credit_s + now_s - self._asked_s - self.step_s / _SLACK
        self._credit_s, self._asked_s = min(max(credit_s, _CREDIT_S[0]), _CREDIT_S[1]), now_s
        return credit_s > 0
