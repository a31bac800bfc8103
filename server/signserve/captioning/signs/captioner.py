"""Captions a stream of keypoints with a model of single signs.

An utterance is signing with no pause in it. The captioner is in one of three states:

    state     when                                                      next
    idle      a hand comes up, or a raised one moves                    signing
    signing   the hands are down, lost or still for long enough,        holding if a sign was captioned since the
              or the frames stop: an endpoint                           hands were last down, else idle
    holding   a raised hand moves                                       signing
    holding   the hands are down                                        idle

While signing, it decodes every `decode_every_ms`: the `Segmenter` gives the spans of the signs so far, and each new
span is recognised. The newest is a partial caption. It becomes final when enough has followed it, at the endpoint, or,
if it is the first, early, once its gloss has been confident for long enough. An utterance that follows a hold may be
nothing but the hands going down, or the held hand drifting, and is then no new sign.

A span that is declined is `unknown`, unless the model takes it for no sign at all. A model that was trained on signs
alone cannot tell a held shape from a resting hand, so with it only movement begins an utterance.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from statistics import median

import numpy as np

from signserve.captioning.captioner import NO_PARTIAL, PAUSE, Caption, Decisions
from signserve.captioning.signs.segmenter import MAX_WINDOW_MS, Segmenter, Span
from signserve.captioning.signs.threshold import StreamThreshold
from signserve.keypoints.activity import WINDOW_MS, Activity, ActivityMeter
from signserve.keypoints.sign import NoSignError, Sign, find_sign
from signserve.keypoints.skeleton import BODY, REST_LINE, length
from signserve.keypoints.track import Keypoints, Track
from signserve.protocol import Unknown
from signserve.recognition.recogniser import Answer, WindowScore
from signserve.recognition.scorer import Scorer
from signserve.runtime.steps import Steps
from signserve.schemas import ExitMode, Options

Recognise = Callable[[tuple[Sign, Scorer, ExitMode]], Steps[Answer]]
ScoreWindows = Callable[[tuple[Sequence[Sign], Scorer]], Steps[Sequence[WindowScore]]]

_MAX_CACHED_ANSWERS = 7  # as many as the segmenter has spans
# Hands that only go down, in shoulder widths: a tracker's jitter, the least descent, and where the lap begins.
_MAX_RISE = 0.08
_MIN_DESCENT = 0.1
_LAP_LINE = REST_LINE - 0.35
_MIN_REPEAT_TRAVEL = 0.25  # a held sign is captioned again only if a hand moves this far
_MAX_NON_SIGN_PROB = 0.3  # for `unknown`, which says that someone signed


@dataclass(frozen=True)
class Timing:
    """Tuned on the validation signers, for word error rate and then for delay."""

    down_ms: float = 100  # hands that are down this long are an endpoint
    hidden_ms: float = (
        500  # so are hands that cannot be found, or a gap in the frames; a tracker loses fast ones briefly
    )
    still_ms: float = 650  # so is a hold; holds inside signs are shorter
    min_sign_ms: float = 300
    decode_every_ms: float = 250  # every fourth frame at 15 fps
    settled_ms: float = 250  # a sign is over once this much has followed it
    confident_for_ms: float = 120  # an early final needs one gloss to be confident this long,
    early_final_ms: float = 800  # and the sign to have lasted this long, since many signs begin alike
    unknown_after_ms: float = 1000  # a declined span may yet turn out to be the start of a longer sign
    min_repeat_ms: float = 700  # a shorter span with the last gloss is that sign's own repeated movement
    max_repeat_overlap_ms: float = 200  # and so is one that overlaps the last caption by more


@dataclass
class _Utterance:
    frames: deque[Keypoints]
    segmenter: Segmenter | None
    moved_ms: float  # when a hand last moved
    raised_ms: float  # when a hand was last up
    decoded_ms: float
    held: Caption | None  # the last caption, if the hands have been up since
    heights: deque[float] = field(default_factory=lambda: deque(maxlen=64))  # of the higher hand
    last_final: Caption | None = None  # with its end moved on while that sign goes on
    answers: dict[Span, Answer] = field(default_factory=dict)  # so that a span that is over is recognised once
    decided_ms: float = -math.inf  # the end of its last `unknown`
    confident_gloss: str | None = None
    confident_since_ms: float = 0


class SignCaptioner:
    """Without `score_windows`, only endpoints cut signs."""

    def __init__(
        self,
        recognise: Recognise,
        score_windows: ScoreWindows | None,
        scorer: Scorer,
        options: Options,
        timing: Timing | None = None,
    ) -> None:
        self.scorer = scorer
        self._recognise = recognise
        self._score_windows = score_windows
        self._options = options
        self._timing = timing or Timing()
        self._meter = ActivityMeter()
        self._history: deque[Keypoints] = deque(maxlen=32)
        self._utterance: _Utterance | None = None
        self._held: Caption | None = None
        self._hands_were_down = True
        self._threshold = StreamThreshold()

    def push(self, frame: Keypoints, rate_share: float = 1) -> Steps[Decisions]:
        decisions: Decisions = []
        if self._history and frame.t_ms - self._history[-1].t_ms > self._timing.hidden_ms:
            decisions += yield from self.flush()
        activity = self._meter(frame)
        came_up = activity is Activity.STILL and self._hands_were_down and self.scorer.knows_non_signs
        if self._utterance is None and (came_up or activity is Activity.MOVING):
            self._hands_were_down = False
            self._utterance = self._begin(frame.t_ms)
        if self._utterance:
            decisions += yield from self._extend(self._utterance, frame, activity, rate_share)
        if self._utterance is None and activity is Activity.DOWN:
            self._held = None
            self._hands_were_down = True
        self._history.append(frame)
        return decisions

    def flush(self) -> Steps[Decisions]:
        decisions = (yield from self._end(self._utterance)) if self._utterance else []
        self._meter = ActivityMeter()
        self._held = None
        self._hands_were_down = True
        self._history.clear()
        self._threshold = StreamThreshold()
        return decisions

    def _begin(self, now: float) -> _Utterance:
        """With the frames over which the movement was noticed."""
        frames = deque(earlier for earlier in self._history if now - earlier.t_ms <= WINDOW_MS)
        score = self._score_windows
        segmenter = Segmenter(lambda windows: score((windows, self.scorer))) if score else None
        return _Utterance(frames, segmenter, now, now, now, self._held)

    def _extend(
        self, utterance: _Utterance, frame: Keypoints, activity: Activity, rate_share: float
    ) -> Steps[Decisions]:
        timing = self._timing
        now = frame.t_ms
        utterance.frames.append(frame)
        if activity in (Activity.STILL, Activity.MOVING):
            utterance.raised_ms = now
            utterance.heights.append(self._meter.top)
        if activity is Activity.MOVING:
            utterance.moved_ms = now
        down = now - utterance.raised_ms >= (timing.down_ms if activity is Activity.DOWN else timing.hidden_ms)
        if down or now - utterance.moved_ms >= timing.still_ms:
            return (yield from self._end(utterance))
        while now - utterance.frames[0].t_ms > MAX_WINDOW_MS:
            if utterance.segmenter is None:
                return (yield from self._end(utterance))
            utterance.frames.popleft()
        if utterance.raised_ms < now or now - utterance.decoded_ms < timing.decode_every_ms / rate_share:
            return []
        utterance.decoded_ms = now
        return (yield from self._decode(utterance, is_endpoint=False, early_partials=rate_share == 1))

    def _end(self, utterance: _Utterance) -> Steps[Decisions]:
        self._utterance = None
        decisions = yield from self._decode(utterance, is_endpoint=True)
        self._held = utterance.last_final or self._held
        return [*decisions, PAUSE] if utterance.last_final else decisions

    def _decode(self, utterance: _Utterance, *, is_endpoint: bool, early_partials: bool = True) -> Steps[Decisions]:
        """Without `early_partials`, a span too short to become final is not recognised."""
        try:
            recent = find_sign(Track.of(utterance.frames))
        except NoSignError:
            return [NO_PARTIAL]
        whole = (Span(recent.start_ms, recent.end_ms),)
        spans = (yield from utterance.segmenter.step(recent)) if utterance.segmenter else whole
        leaving_a_hold = utterance.held and utterance.last_final is None
        if leaving_a_hold and _only_goes_down(list(utterance.heights), is_endpoint=is_endpoint):
            spans = ()
        decisions: Decisions = []
        declined: list[tuple[Span, Answer]] = []
        for span in spans:
            settled = is_endpoint or recent.end_ms - span.end_ms >= self._timing.settled_ms
            if not (early_partials or settled or span.end_ms - span.start_ms >= self._timing.early_final_ms):
                return decisions
            answer = yield from self._new_answer(
                utterance, recent, span, settled=settled, after_declined=bool(declined)
            )
            if answer is None:
                continue
            if answer.top.confidence < self._min_confidence(span):
                if answer.non_sign_prob < _MAX_NON_SIGN_PROB:
                    declined.append((span, answer))
                elif settled:
                    self._threshold.saw_gesture(span)
                if is_endpoint or recent.end_ms - span.end_ms >= self._timing.unknown_after_ms:
                    decisions += self._unknown(utterance, declined)
                continue
            caption = self._caption(utterance, span, answer)
            if not (settled or self._is_early_final(utterance, caption)):
                return [*decisions, caption]
            decisions += self._unknown(utterance, declined)
            utterance.last_final = replace(caption, kind="final")
            utterance.confident_gloss = None
            self._threshold.saw_sign(confident=caption.confidence >= self.scorer.calibration.stream_min_confidence)
            decisions.append(utterance.last_final)
        utterance.confident_gloss = None
        return [*decisions, NO_PARTIAL, *self._unknown(utterance, declined if is_endpoint else [])]

    def _new_answer(
        self, utterance: _Utterance, recent: Sign, span: Span, *, settled: bool, after_declined: bool
    ) -> Steps[Answer | None]:
        """None for what is too short, or captioned already."""
        last = utterance.last_final
        timing = self._timing
        length_ms = span.end_ms - span.start_ms
        if length_ms < timing.min_sign_ms or span.start_ms < recent.start_ms - timing.hidden_ms:
            return None
        if last and span.end_ms <= last.end_ms:
            return None
        answer = yield from self._answer(utterance, recent, span, settled=settled)
        gloss = answer.top.gloss
        same_as_held = utterance.held and not last and gloss == utterance.held.gloss
        if same_as_held and _travel(recent.between(span.start_ms, span.end_ms)) < _MIN_REPEAT_TRAVEL:
            return None
        if last:
            overlap_ms = last.end_ms - span.start_ms
            goes_on = overlap_ms > timing.max_repeat_overlap_ms or (
                length_ms < timing.min_repeat_ms and not after_declined
            )
            if overlap_ms > length_ms / 2 or (gloss == last.gloss and goes_on):
                if gloss == last.gloss or utterance.segmenter is None:
                    utterance.last_final = replace(last, end_ms=span.end_ms)
                return None
        return answer

    def _answer(self, utterance: _Utterance, recent: Sign, span: Span, *, settled: bool) -> Steps[Answer]:
        """The first layer has answered already. By default, the others run only once the span is over."""
        early_exit = self._options.early_exit
        window_score = span.window_score if early_exit in ("auto", "confidence") else None
        answer = utterance.answers.get(span) or (window_score.answer(self.scorer, early_exit) if window_score else None)
        if answer is None or (answer.is_provisional and settled):
            answer = yield from self._recognise((recent.between(span.start_ms, span.end_ms), self.scorer, early_exit))
        utterance.answers = dict([*utterance.answers.items(), (span, answer)][-_MAX_CACHED_ANSWERS - 1 :])
        return answer

    def _caption(self, utterance: _Utterance, span: Span, answer: Answer) -> Caption:
        start_ms = max(span.start_ms, utterance.last_final.end_ms if utterance.last_final else -math.inf)
        best = answer.best(self._options.top_k)
        return Caption("partial", start_ms, span.end_ms, best, answer.exit_layer)

    def _min_confidence(self, span: Span) -> float:
        if self._options.min_confidence is not None:
            return self._options.min_confidence
        return self._threshold(self.scorer.calibration, span)

    def _unknown(self, utterance: _Utterance, declined: list[tuple[Span, Answer]]) -> Decisions:
        """For the parts of the spans that nothing has been said of yet."""
        decisions: Decisions = []
        for span, answer in declined:
            said_ms = max(utterance.decided_ms, utterance.last_final.end_ms if utterance.last_final else -math.inf)
            if span.end_ms - said_ms > (span.end_ms - span.start_ms) / 2:
                closest = answer.best(self._options.top_k)
                decisions.append(
                    Unknown(start_ms=max(span.start_ms, said_ms), end_ms=span.end_ms, alternatives=closest)
                )
                utterance.decided_ms = span.end_ms
                self._threshold.saw_sign(confident=False)
        return decisions

    def _is_early_final(self, utterance: _Utterance, caption: Caption) -> bool:
        """Only an utterance's first sign can be: a later one's start is still in doubt while it goes on."""
        if utterance.last_final or self._options.early_exit == "off":
            return False
        gloss = caption.gloss if caption.confidence >= self.scorer.calibration.early_final_confidence else None
        if gloss is None or gloss != utterance.confident_gloss:
            utterance.confident_gloss = gloss
            utterance.confident_since_ms = utterance.decoded_ms
        return (
            utterance.decoded_ms - utterance.confident_since_ms >= self._timing.confident_for_ms
            and caption.end_ms - caption.start_ms >= self._timing.early_final_ms
        )


def _only_goes_down(heights: list[float], *, is_endpoint: bool) -> bool:
    """Whether the hands are just leaving the last sign: they sink from the start, never rise, and end in the lap."""
    rises = (lowest - height for lowest, height in zip(accumulate(heights, max), heights, strict=True))
    sinking = max(rises) < _MAX_RISE and median(heights) - heights[0] > _MIN_DESCENT
    return sinking and (not is_endpoint or heights[-1] > _LAP_LINE)


def _travel(sign: Sign) -> float:
    """The greatest extent of any hand point's path, in shoulder widths."""
    hands = sign.skeletons[:, : BODY.start]
    return float(np.fmax.reduce(length(np.fmax.reduce(hands) - np.fmin.reduce(hands))))
