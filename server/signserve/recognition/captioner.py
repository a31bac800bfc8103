"""Captions a stream of keypoints with a model of single signs. A plain state machine: frames in, events out.

Signing starts when a raised hand moves, and stops when the hands go down or stay still. In between, a `Segmenter`
tells the signs apart. A caption is final once its sign is over, or sooner, once the recogniser is sure of it.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import accumulate
from statistics import median

from signserve.keypoints.sign import NoSignError, Sign, find_sign
from signserve.keypoints.skeleton import REST_LINE
from signserve.keypoints.track import Keypoints, Track
from signserve.recognition.activity import WINDOW_MS, Activity, ActivityMeter
from signserve.recognition.captions import Caption, Events, Pause
from signserve.recognition.recogniser import Answer
from signserve.recognition.segmenter import LONGEST_MS, Fit, Segmenter, Span
from signserve.runtime.steps import Steps

_KEPT_ANSWERS = 7


@dataclass(frozen=True)
class Timing:
    down_ms: float = 100  # hands that are down this long stop the signing,
    hidden_ms: float = 500  # as do hands that cannot be found, a gap in the frames,
    still_ms: float = 650  # and a hold
    shortest_ms: float = 300
    look_every_ms: float = 120
    settled_ms: float = 250  # a sign is over once this much has followed it
    sure_for_ms: float = 120  # it is captioned before that once one gloss has been sure this long,
    sure_after_ms: float = 800  # if it has lasted this long
    again_ms: float = 700  # a sign that is made again with no pause must last this long


@dataclass
class _Stretch:
    """Signing with no pause in it."""

    frames: deque[Keypoints]
    segmenter: Segmenter | None
    moved_ms: float
    up_ms: float
    looked_ms: float
    after_hold: bool  # the hands have been up since the last caption
    tops: deque[float] = field(default_factory=lambda: deque(maxlen=64))
    last: Caption | None = None  # its latest final, with the end moved on while that sign goes on
    answers: dict[Span, Answer] = field(default_factory=dict)  # a span that is over is recognised once
    sure_of: str | None = None
    sure_since_ms: float = 0


class Captioner:
    """Below `min_confidence` a sign gets no caption; from `sure` up, it may get one before it ends.

    Without `fit`, only pauses cut signs.
    """

    def __init__(
        self,
        recognise: Callable[[Sign], Steps[Answer]],
        min_confidence: float,
        *,
        fit: Fit | None = None,
        sure: float = math.inf,
        alternatives: int = 5,
        timing: Timing | None = None,
    ) -> None:
        self._recognise, self._fit, self._min_confidence, self._sure = recognise, fit, min_confidence, sure
        self._alternatives, self._timing = alternatives, timing or Timing()
        self.thrift = 1.0  # a busy server looks this many times less often, and holds back the first partials
        self._meter = ActivityMeter()
        self._before: deque[Keypoints] = deque(maxlen=32)
        self._stretch: _Stretch | None = None
        self._holding = False
        self._index = 0
        self._shown: Caption | None = None

    def push(self, frame: Keypoints) -> Steps[Events]:
        """Frames must come in rising time."""
        now, events = frame.t_ms, []
        if self._before and now - self._before[-1].t_ms > self._timing.hidden_ms:
            events += yield from self.flush()
        activity = self._meter(frame)
        if self._stretch is None and activity is Activity.MOVING:
            lead = deque(earlier for earlier in self._before if now - earlier.t_ms <= WINDOW_MS)
            self._stretch = _Stretch(lead, Segmenter(self._fit) if self._fit else None, now, now, now, self._holding)
        if self._stretch:
            events += yield from self._go_on(self._stretch, frame, activity)
        if self._stretch is None and activity is Activity.DOWN:
            self._holding = False
        self._before.append(frame)
        return events

    def flush(self) -> Steps[Events]:
        """Ends the sign under way, and starts afresh."""
        events = (yield from self._finish(self._stretch)) if self._stretch else []
        self._meter, self._holding = ActivityMeter(), False
        self._before.clear()
        return events

    def _go_on(self, stretch: _Stretch, frame: Keypoints, activity: Activity) -> Steps[Events]:
        timing, now = self._timing, frame.t_ms
        stretch.frames.append(frame)
        if activity in (Activity.STILL, Activity.MOVING):
            stretch.up_ms = now
            stretch.tops.append(self._meter.top)
        if activity is Activity.MOVING:
            stretch.moved_ms = now
        down = now - stretch.up_ms >= (timing.down_ms if activity is Activity.DOWN else timing.hidden_ms)
        if down or now - stretch.moved_ms >= timing.still_ms:
            return (yield from self._finish(stretch))
        while now - stretch.frames[0].t_ms > LONGEST_MS:
            if stretch.segmenter is None:
                return (yield from self._finish(stretch))
            stretch.frames.popleft()
        if stretch.up_ms < now or now - stretch.looked_ms < timing.look_every_ms * self.thrift:
            return []
        stretch.looked_ms = now
        return (yield from self._look(stretch, over=False))

    def _finish(self, stretch: _Stretch) -> Steps[Events]:
        self._stretch = None
        events = yield from self._look(stretch, over=True)
        self._holding |= stretch.last is not None
        return [*events, Pause()] if stretch.last else events

    def _look(self, stretch: _Stretch, *, over: bool) -> Steps[Events]:
        try:
            recent = find_sign(Track.of(stretch.frames))
        except NoSignError:
            return self._show(None)
        whole = (Span(recent.start_ms, recent.end_ms),)
        spans = (yield from stretch.segmenter.look(recent)) if stretch.segmenter else whole
        if stretch.after_hold and stretch.last is None and _only_goes_down(list(stretch.tops), over=over):
            spans = ()
        events: Events = []
        for span in spans:
            settled = over or recent.end_ms - span.end_ms >= self._timing.settled_ms
            if self.thrift > 1 and not settled and span.end_ms - span.start_ms < self._timing.sure_after_ms:
                return events  # it could be no more than a partial
            caption = yield from self._new_caption(stretch, recent, span)
            if caption is None:
                continue
            if not (settled or self._is_sure(stretch, caption)):
                return events + self._show(caption)
            stretch.last, stretch.sure_of, self._shown = replace(caption, kind="final"), None, None
            self._index += 1
            events.append(stretch.last)
        stretch.sure_of = None
        return events + self._show(None)

    def _new_caption(self, stretch: _Stretch, recent: Sign, span: Span) -> Steps[Caption | None]:
        """None for what is too short, too unsure, or captioned already."""
        last, timing, length_ms = stretch.last, self._timing, span.end_ms - span.start_ms
        if length_ms < timing.shortest_ms or span.start_ms < recent.start_ms - timing.hidden_ms:
            return None
        if last and span.end_ms <= last.end_ms:
            return None
        if span not in stretch.answers:
            stretch.answers = dict(list(stretch.answers.items())[-_KEPT_ANSWERS:])
            stretch.answers[span] = yield from self._recognise(recent.between(span.start_ms, span.end_ms))
        answer = stretch.answers[span]
        best = answer.best(self._alternatives)
        gloss, confidence = best[0]
        if last:
            overlap_ms = last.end_ms - span.start_ms
            if overlap_ms > length_ms / 2 or (
                gloss == last.gloss and (overlap_ms > 200 or length_ms < timing.again_ms)
            ):
                if gloss == last.gloss or stretch.segmenter is None:
                    stretch.last = replace(last, end_ms=span.end_ms)
                return None
        if confidence < self._min_confidence:
            return None
        start_ms = max(span.start_ms, last.end_ms) if last else span.start_ms
        return Caption("partial", self._index, gloss, confidence, start_ms, span.end_ms, best, answer.exit_layer)

    def _is_sure(self, stretch: _Stretch, caption: Caption) -> bool:
        timing, now = self._timing, stretch.looked_ms
        gloss = caption.gloss if caption.confidence >= self._sure else None
        if gloss is None or gloss != stretch.sure_of:
            stretch.sure_of, stretch.sure_since_ms = gloss, now
        return (
            now - stretch.sure_since_ms >= timing.sure_for_ms
            and caption.end_ms - caption.start_ms >= timing.sure_after_ms
        )

    def _show(self, partial: Caption | None) -> Events:
        shown, self._shown = self._shown, partial
        if partial:
            return [partial]
        return [replace(shown, gloss=None, confidence=0.0, alternatives=[])] if shown else []


def _only_goes_down(tops: list[float], *, over: bool) -> bool:
    """Whether the hands are just leaving the last sign: they sink from the start, never rise, and end in the lap."""
    rises = (low - top for low, top in zip(accumulate(tops, max), tops, strict=True))
    sinking = max(rises) < 0.08 and median(tops) - tops[0] > 0.1
    return sinking and (not over or tops[-1] > REST_LINE - 0.35)
