"""Cuts a stream of keypoints into signs and captions them. A plain state machine: frames in, events out.

A sign starts when a raised hand moves. It ends when the hands go down or stay still, or sooner, once the
recogniser has been sure of one gloss for a while.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Literal

from signserve.keypoints.sign import NoSignError, Sign, find_sign
from signserve.keypoints.skeleton import REST_LINE
from signserve.keypoints.track import Keypoints, Track
from signserve.recognition.activity import WINDOW_MS, Activity, ActivityMeter
from signserve.recognition.recogniser import Answer

ALTERNATIVES = 5


@dataclass(frozen=True)
class Timing:
    down_ms: float = 100  # hands that are down this long end a sign
    hidden_ms: float = 500  # as do hands that cannot be found, and a gap in the frames
    still_ms: float = 500
    shortest_ms: float = 300
    longest_ms: float = 5000
    partial_every_ms: float = 120
    sure_for_ms: float = 120  # a sign ends early once one gloss has been sure this long,
    sure_after_ms: float = 700  # if the sign has lasted this long
    sequel_ms: float = 700  # what follows a caption without the hands going down must last this long


@dataclass(frozen=True)
class Caption:
    """A partial with no gloss withdraws the one before it."""

    kind: Literal["partial", "final"]
    index: int
    gloss: str | None
    confidence: float
    start_ms: float
    end_ms: float
    alternatives: list[tuple[str, float]]
    exit_layer: int | None


@dataclass(frozen=True)
class Pause:
    """The signer stopped."""


@dataclass
class _Stretch:
    """The frames of what may be a sign."""

    frames: list[Keypoints]
    moved_ms: float
    up_ms: float
    looked_ms: float
    tops: list[float] = field(default_factory=list)
    follows: str | None = None  # the gloss captioned before it, with the hands up ever since
    running_on: bool = False  # it began at an early caption, so it may be the rest of that sign
    sure_of: str | None = None
    sure_since_ms: float = 0


class Captioner:
    """Below `min_confidence` a sign gets no caption; from `sure` up, it may get one before it ends."""

    def __init__(
        self,
        recognise: Callable[[Sign], Answer],
        min_confidence: float,
        *,
        sure: float = math.inf,
        alternatives: int = ALTERNATIVES,
        timing: Timing | None = None,
    ) -> None:
        self._recognise, self._min_confidence, self._sure = recognise, min_confidence, sure
        self._alternatives, self._timing = alternatives, timing or Timing()
        self._meter = ActivityMeter()
        self._before: deque[Keypoints] = deque(maxlen=32)
        self._stretch: _Stretch | None = None
        self._held: str | None = None
        self._index = 0
        self._shown: Caption | None = None

    def push(self, frame: Keypoints) -> list[Caption | Pause]:
        """Frames must come in rising time."""
        timing, now, events = self._timing, frame.t_ms, []
        if self._before and now - self._before[-1].t_ms > timing.hidden_ms:
            events += self.flush()
        activity = self._meter(frame)
        stretch = self._stretch
        if stretch is None:
            if activity is Activity.MOVING:
                lead = [earlier for earlier in self._before if now - earlier.t_ms <= WINDOW_MS]
                self._stretch = _Stretch([*lead, frame], now, now, now, [self._meter.top], follows=self._held)
            elif activity is Activity.DOWN:
                self._held = None
        else:
            stretch.frames.append(frame)
            if activity in (Activity.STILL, Activity.MOVING):
                stretch.up_ms = now
                stretch.tops.append(self._meter.top)
            if activity is Activity.MOVING:
                stretch.moved_ms = now
            if now - stretch.up_ms >= (timing.down_ms if activity is Activity.DOWN else timing.hidden_ms):
                events += self._finish()
                self._held = None
            elif now - stretch.moved_ms >= timing.still_ms or now - stretch.frames[0].t_ms >= timing.longest_ms:
                events += self._finish()
            elif now - stretch.looked_ms >= timing.partial_every_ms and stretch.up_ms == now:
                events += self._look(stretch, frame)
        self._before.append(frame)
        return events

    def flush(self) -> list[Caption | Pause]:
        """Ends the sign under way, and starts afresh."""
        events = self._finish()
        self._meter, self._held = ActivityMeter(), None
        self._before.clear()
        return events

    def _look(self, stretch: _Stretch, frame: Keypoints) -> list[Caption | Pause]:
        timing, now = self._timing, frame.t_ms
        stretch.looked_ms = now
        caption = self._caption(stretch, "partial")
        if caption is None or caption.confidence < self._sure:
            stretch.sure_of = None
        elif caption.gloss != stretch.sure_of:
            stretch.sure_of, stretch.sure_since_ms = caption.gloss, now
        elif now - stretch.sure_since_ms >= timing.sure_for_ms and now - caption.start_ms >= timing.sure_after_ms:
            self._stretch = _Stretch([frame], stretch.moved_ms, now, now, follows=caption.gloss, running_on=True)
            return self._commit(caption)
        if caption is None:
            return self._withdraw()
        self._shown = caption
        return [caption]

    def _finish(self) -> list[Caption | Pause]:
        stretch, self._stretch = self._stretch, None
        if stretch is None:
            return []
        caption = self._caption(stretch, "final")
        events = self._commit(caption) if caption else self._withdraw()
        return [*events, Pause()] if caption or stretch.running_on else events

    def _caption(self, stretch: _Stretch, kind: Literal["partial", "final"]) -> Caption | None:
        if stretch.follows is not None and _only_goes_down(stretch.tops):
            return None
        try:
            sign = find_sign(Track.of(stretch.frames))
        except NoSignError:
            return None
        if sign.end_ms - sign.start_ms < (self._timing.sequel_ms if stretch.follows else self._timing.shortest_ms):
            return None
        answer = self._recognise(sign)
        best = answer.best(self._alternatives)
        gloss, confidence = best[0]
        if confidence < self._min_confidence:
            return None
        if stretch.running_on and (gloss == stretch.follows or confidence < self._sure):
            return None
        return Caption(kind, self._index, gloss, confidence, sign.start_ms, sign.end_ms, best, answer.exit_layer)

    def _commit(self, caption: Caption) -> list[Caption | Pause]:
        self._index, self._shown, self._held = self._index + 1, None, caption.gloss
        return [replace(caption, kind="final")]

    def _withdraw(self) -> list[Caption | Pause]:
        shown, self._shown = self._shown, None
        return [replace(shown, gloss=None, confidence=0.0, alternatives=[])] if shown else []


def _only_goes_down(tops: list[float]) -> bool:
    """Whether the hands are just leaving the last sign for the lap: they sink far, and never come back up."""
    if len(tops) < 2:
        return True
    lowest_so_far = accumulate(tops, max)
    return tops[-1] > REST_LINE - 0.35 and all(low - top < 0.08 for low, top in zip(lowest_so_far, tops, strict=True))
