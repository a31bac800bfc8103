"""The Siformer's arcs. During an utterance, its first layer scores a few windows that end now, at every step.

The later layers run only for a window on the best path, once it is over, and only if the first was in doubt.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from signserve.captioning import constants
from signserve.captioning.captioner import Caption
from signserve.captioning.open.endpoints import Endpoints
from signserve.captioning.open.loop import Arc, Loop, Verdict, chance
from signserve.keypoints.activity import MIN_MOVEMENT
from signserve.keypoints.sign import NoSignError, Sign, find_sign
from signserve.keypoints.skeleton import BODY, KNUCKLES, length
from signserve.keypoints.track import Keypoints, Track
from signserve.protocol import Unknown
from signserve.recognition.recogniser import Answer, WindowScore
from signserve.recognition.scorer import Scorer
from signserve.recognition.sign_model import SignModel
from signserve.recognition.tagger import Tags
from signserve.runtime.steps import Steps
from signserve.schemas import Options

_LENGTHS_MS = [times * constants.SHORT_SIGN_MS for times in (1, 3)]


@dataclass
class _Window:
    sign: Sign
    score: WindowScore | None
    tagged: float  # the tagger's probability that it is no gesture
    answer: Answer | None = None

    def discounted(self, caption: Caption) -> float:
        return caption.confidence * chance(self.tagged)


@dataclass
class _Utterance:
    """`marks_ms` are where a window may start. `held` is the last caption, if the hands have been up since."""

    marks_ms: list[float]
    held: Caption | None
    beam_ms: list[float] = field(default_factory=list)
    last: Caption | None = None  # its last final
    goes_on_ms: float = -math.inf  # how long that sign has gone on
    sure_of: tuple[str | None, float] = (None, 0)  # a gloss, and the end of the first window that was sure of it
    whole: _Window | None = None  # all of it, once it is over
    is_leaving: bool = False  # so far the hands have only gone down from `held`
    is_told: bool = False  # whether anything has been said of it
    is_over: bool = False


class SignArcs:
    """A `Source`. `scorer` may be replaced at any moment.

    A linear classifier gives no cosines to search by, so its only window is the whole utterance.
    """

    def __init__(self, model: SignModel, scorer: Scorer, tags: Tags, options: Options) -> None:
        self.scorer = scorer
        self.settled_ms = math.inf
        self._model = model
        self._tags = tags
        self._options = options
        self._endpoints = Endpoints(still_signs=scorer.knows_non_signs)
        self._utterance: _Utterance | None = None
        self._last: Caption | None = None
        self._unsure_share = 0.5

    @property
    def is_paused(self) -> bool:
        return self.settled_ms == math.inf

    def push(self, frame: Keypoints, loop: Loop, rate_share: float) -> Steps[bool]:
        endpoints, was_paused = self._endpoints, self.is_paused
        if endpoints.is_after_a_gap(frame):
            endpoints.lower()
            if not was_paused:
                yield from self._end(loop)
                endpoints.push(frame, is_gesture=True)  # so that what is over is told first
                return True
        is_gesture = chance(self._tags.signing(frame.t_ms, frame.t_ms)) < min(self._threshold, 0.5)
        endpoints.push(frame, is_gesture=is_gesture)
        if not endpoints.is_open:
            yield from self._end(loop)
            return not was_paused
        if was_paused:
            self._utterance = _Utterance([], None if endpoints.were_down else self._last)
            self._last, endpoints.were_down = self._utterance.held, False
            self.settled_ms = -math.inf
        assert self._utterance
        if not self._model.can_be_taught and frame.t_ms - self._marks()[0] > constants.LONGEST_SIGN_MS:
            yield from self._end(loop)
            endpoints.lower()
            return True
        if endpoints.frames[-1].t_ms - self._marks()[-1] < constants.STRIDE_MS / rate_share:
            return False
        yield from self._step(loop)
        self.settled_ms = frame.t_ms - (constants.SHORT_SIGN_MS if self._utterance.is_told else constants.PATIENCE_MS)
        return True

    def flush(self, loop: Loop) -> Steps[None]:
        yield from self._end(loop)
        self._endpoints = Endpoints(still_signs=self.scorer.knows_non_signs)

    def forget(self) -> None:
        """The next signer may be someone else."""
        self._unsure_share = 0.5

    def heard(self, said: Caption | Unknown) -> None:
        is_sure = isinstance(said, Caption) and said.confidence >= self.scorer.calibration.stream_min_confidence
        self._unsure_share += constants.ADAPTATION * (1 - is_sure - self._unsure_share)
        if self._utterance:
            self._utterance.is_told = True
        if isinstance(said, Caption) and self._utterance:
            self._last = self._utterance.last = said
            self._utterance.goes_on_ms = said.end_ms

    @property
    def _threshold(self) -> float:
        """The usual one is high enough to decline signs from outside the vocabulary, if half of all signs are.

        Its odds fall with the share of unsure signs, down to those for a stream that has none from outside.
        """
        if self._options.min_confidence is not None:
            return self._options.min_confidence
        calibration = self.scorer.calibration
        usual = calibration.stream_min_confidence
        odds = usual * min(2 * self._unsure_share, 1)
        return max(odds / (odds + 1 - usual + 1e-9), min(calibration.min_confidence_inside, usual))

    @property
    def _clip_threshold(self) -> float:
        """A bundle that was never calibrated declines no clip."""
        fitted = self.scorer.calibration.clip_min_confidence
        return min(self._threshold, fitted) if fitted and self._options.min_confidence is None else self._threshold

    def _marks(self) -> list[float]:
        """An utterance's first marks are a step apart, over the frames that led up to it."""
        assert self._utterance
        if not (marks := self._utterance.marks_ms):
            for frame in self._endpoints.frames:
                if not marks or frame.t_ms - marks[-1] >= constants.STRIDE_MS:
                    marks.append(frame.t_ms)
        return marks

    def _end(self, loop: Loop) -> Steps[None]:
        if self._utterance and not self.is_paused:
            self._utterance.is_over = True
            yield from self._step(loop)
        self.settled_ms = math.inf

    def _step(self, loop: Loop) -> Steps[None]:
        """Adds the windows that end at the last frame with a hand up."""
        utterance, frames, marks = self._utterance, self._endpoints.frames, self._marks()
        assert utterance
        end_ms = frames[-1].t_ms
        is_new = end_ms > marks[-1]
        if self._model.can_be_taught:
            del marks[: bisect_left(marks, frames[0].t_ms)]
        usable = [mark for mark in marks if end_ms - mark >= 0.7 * _LENGTHS_MS[0] and loop.may_start(mark)]
        marks += [end_ms] * is_new
        if not usable:
            return
        starts = set()
        if is_new and self._model.can_be_taught:
            starts |= {min(usable, key=lambda mark: abs(end_ms - each - mark)) for each in _LENGTHS_MS}
            starts |= set(utterance.beam_ms).intersection(usable)
        is_whole = utterance.last is None and (utterance.is_over or not self._model.can_be_taught)
        starts |= {usable[0]} if is_whole or not self._model.can_be_taught else set()
        if not starts:
            return
        may_leave = bool(utterance.held) and not utterance.last
        try:
            recent = find_sign(Track.of(frame for frame in frames if may_leave or frame.t_ms >= min(starts)))
        except NoSignError:
            return
        ends_raised = utterance.is_over and not self._endpoints.were_down
        utterance.is_leaving = may_leave and not ends_raised and _only_sinks(recent)
        signs = [recent.between(start, end_ms) for start in sorted(starts)]
        scores = (yield from self._model.score_windows((signs, self.scorer))) if self._model.can_be_taught else [None]
        arcs: list[Arc] = []
        for sign, score in zip(signs, scores, strict=True):
            window = _Window(sign, score, self._tags.signing(sign.start_ms, end_ms))
            gain = window_gain(sign, score) if score else 1e-6 * (end_ms - sign.start_ms)
            if is_whole and not arcs:  # which is read even if it fits nothing
                utterance.whole, gain = window, max(gain, 1e-6)
            arcs.append(Arc(sign.start_ms, end_ms, gain, partial(self._read, utterance, window), constants.PATIENCE_MS))
        loop.add(arcs)
        utterance.beam_ms = [arc.start_ms for arc in sorted(arcs, key=loop.total)[-constants.BEAM :]]

    def _read(self, utterance: _Utterance, window: _Window, is_over: bool) -> Steps[tuple[Verdict, Caption]]:
        """If no part of an utterance is accepted, it is read whole, as a clip would be."""
        verdict, caption = yield from self._judge(utterance, window, is_over, self._threshold)
        whole = utterance.whole
        if is_over and verdict in (Verdict.NOTHING, Verdict.DECLINED) and whole and not utterance.last:
            again = yield from self._judge(utterance, whole, is_over, self._clip_threshold)
            if again[0] is Verdict.ACCEPTED:
                return again
        return verdict, caption

    def _judge(
        self, utterance: _Utterance, window: _Window, is_over: bool, threshold: float
    ) -> Steps[tuple[Verdict, Caption]]:
        sign, answer = window.sign, (yield from self._answer(window, is_over))
        caption = Caption("partial", sign.start_ms, sign.end_ms, answer.best(self._options.top_k), answer.exit_layer)
        held, last = utterance.held, utterance.last
        if last and last.gloss == caption.gloss and sign.start_ms - utterance.goes_on_ms < constants.PATIENCE_MS:
            utterance.goes_on_ms = max(utterance.goes_on_ms, sign.end_ms if is_over else -math.inf)
            return Verdict.NOTHING, caption
        if held and not last and (utterance.is_leaving or (held.gloss == caption.gloss and not _travels(sign))):
            return Verdict.NOTHING, caption
        if window.discounted(caption) < threshold:
            is_sign = window.tagged > max(answer.non_sign_prob, 0.5)  # the surer model decides
            return Verdict.DECLINED if is_sign else Verdict.NOTHING, caption
        return Verdict.SURE if not is_over and self._is_sure(utterance, window, caption) else Verdict.ACCEPTED, caption

    def _answer(self, window: _Window, is_over: bool) -> Steps[Answer]:
        early_exit = self._options.early_exit
        if window.answer is None and window.score and early_exit in ("auto", "confidence"):
            window.answer = window.score.answer(self.scorer, early_exit)
        if window.answer is None or (window.answer.is_provisional and is_over):
            window.answer = yield from self._model.recognise((window.sign, self.scorer, early_exit))
        return window.answer

    def _is_sure(self, utterance: _Utterance, window: _Window, caption: Caption) -> bool:
        """Only an utterance's first sign can be: a later one's start is still in doubt while it goes on."""
        is_confident = window.discounted(caption) >= self.scorer.calibration.early_final_confidence
        if utterance.last or self._options.early_exit == "off" or not is_confident:
            utterance.sure_of = None, 0
            return False
        if utterance.sure_of[0] != caption.gloss:
            utterance.sure_of = caption.gloss, caption.end_ms
        is_steady = caption.end_ms - utterance.sure_of[1] >= constants.SHORT_SIGN_MS
        return is_steady and caption.end_ms - caption.start_ms >= constants.PATIENCE_MS


def window_gain(sign: Sign, score: WindowScore) -> float:
    """A sign from outside competes too, so that it is taken whole and declined, and not cut into signs from inside."""
    fit = max(score.inside, score.outside - constants.OUTSIDE_PENALTY)
    fit -= constants.NON_SIGN_PENALTY * max(score.non_sign - constants.BACKGROUND, 0)
    return (fit - constants.BACKGROUND) * (sign.end_ms - sign.start_ms) / 1000 - constants.SIGN_COST


def _only_sinks(sign: Sign) -> bool:
    """Whether the hands are just leaving the last sign: they sink from the start, and never rise."""
    heights = np.fmin(*sign.skeletons[:, KNUCKLES, 1].T)
    heights = heights[np.isfinite(heights)]
    if not len(heights):
        return False
    rise, descent = (np.maximum.accumulate(heights) - heights).max(), np.median(heights) - heights[0]
    return bool(rise < 2 * MIN_MOVEMENT < descent)


def _travels(sign: Sign) -> bool:
    hands = sign.skeletons[:, : BODY.start]
    return bool(np.fmax.reduce(length(np.fmax.reduce(hands) - np.fmin.reduce(hands))) >= constants.REPEAT_TRAVEL)
