"""When an utterance begins and ends. An utterance is signing with no pause in it.

It begins when a hand comes up, or a raised one moves, unless the tagger says that this is a gesture. It ends when

    the hands have been down                    for most of `STRIDE_MS`
    the hands or the frames have been missing   for `LOST_MS`
    the hands have been still, or gesturing     for `STILL_MS`
"""

import math
from collections import deque

from signserve.captioning import constants
from signserve.keypoints.activity import WINDOW_MS, Activity, ActivityMeter
from signserve.keypoints.track import Keypoints


class Endpoints:
    """`frames` are those with a raised hand, as far back as a sign may have begun.

    Without `still_signs`, only movement begins an utterance. `were_down` says whether the hands have been down since
    the last one.
    """

    def __init__(self, *, still_signs: bool) -> None:
        self.frames: deque[Keypoints] = deque()
        self.is_open = False
        self.were_down = True
        self._still_signs = still_signs
        self._meter = ActivityMeter()
        self._moved_ms = self._signed_ms = self._raised_ms = -math.inf

    def is_after_a_gap(self, frame: Keypoints) -> bool:
        return bool(self.frames) and frame.t_ms - self._raised_ms > constants.LOST_MS

    def push(self, frame: Keypoints, *, is_gesture: bool) -> None:
        now = frame.t_ms
        activity = self._meter(frame)
        if activity in (Activity.STILL, Activity.MOVING):
            self._add(frame, is_moving=activity is Activity.MOVING, is_gesture=is_gesture)
        elif activity is Activity.DOWN and now - self._raised_ms >= 0.8 * constants.STRIDE_MS:
            self.lower()
        self.is_open &= now - self._signed_ms < constants.STILL_MS

    def lower(self) -> None:
        """`frames` stay until a hand is up again."""
        self.is_open, self.were_down = False, True
        self._raised_ms = -math.inf

    def _add(self, frame: Keypoints, *, is_moving: bool, is_gesture: bool) -> None:
        now, frames = frame.t_ms, self.frames
        comes_up = self._raised_ms == -math.inf
        if comes_up or (not self.is_open and now - self._moved_ms >= constants.STILL_MS):
            while frames and (comes_up or now - frames[0].t_ms > WINDOW_MS):
                frames.popleft()
        if is_moving or (comes_up and self._still_signs):
            self._moved_ms = now
        if now - self._moved_ms < WINDOW_MS and not is_gesture and (is_moving or self._signed_ms < self._moved_ms):
            self._signed_ms = self._moved_ms
            self.is_open = True
        self._raised_ms = now
        frames.append(frame)
        while now - frames[0].t_ms > (constants.LONGEST_SIGN_MS if self.is_open else 4 * constants.SHORT_SIGN_MS):
            frames.popleft()
