"""A sentence model's arcs, by greedy CTC: one for each run of frames with the same likeliest class, but the blank.

CTC marks a moment in a sign rather than its extent, so an arc's start is an estimate.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from signserve.captioning import constants
from signserve.captioning.captioner import Caption
from signserve.captioning.open.loop import Arc, Loop, Verdict
from signserve.keypoints.track import Keypoints
from signserve.media.frame import Frame
from signserve.protocol import Unknown
from signserve.recognition.sentence_model import CtcScorer, SentenceModel, stream_input
from signserve.recognition.timed_stream import Timed, TimedStream
from signserve.runtime.steps import Steps
from signserve.schemas import Options


class SentenceArcs:
    """A `Source`. `scorer` may be replaced at any moment."""

    def __init__(self, model: SentenceModel, scorer: CtcScorer, options: Options) -> None:
        self.scorer = scorer
        self._model = model
        self._options = options
        self._step_ms = 1000 / model.manifest.fps
        self._gloss_ms = model.manifest.window * self._step_ms  # a gloss's mean length
        self._restart()

    def _restart(self) -> None:
        stream = self._model.stream(early_exit=self._options.early_exit != "off")
        self._stream = TimedStream[None](stream, self._model.manifest.fps)
        self._last_ms = self._earliest_start_ms = math.inf
        self._run: tuple[Verdict, Caption, Arc] | None = None
        self.is_paused = True

    @property
    def settled_ms(self) -> float:
        return self._run[1].start_ms if self._run else math.inf

    def push(self, frame: Frame | Keypoints, loop: Loop, rate_share: float) -> Steps[bool]:
        """The model has a rate of its own, whatever `rate_share`."""
        if is_after_a_gap := frame.t_ms - self._last_ms > 2 * constants.LOST_MS:
            yield from self.flush(loop)
        if self._last_ms == math.inf:
            self._earliest_start_ms = frame.t_ms
        self._last_ms = frame.t_ms
        outputs = yield from self._stream.push(frame.t_ms, stream_input(frame), None)
        self._decode(outputs, loop)
        return is_after_a_gap or bool(outputs)

    def flush(self, loop: Loop) -> Steps[None]:
        self._decode((yield from self._stream.flush()), loop)
        self._restart()

    def heard(self, said: Caption | Unknown) -> None:
        """The model has its own memory."""

    def _decode(self, outputs: Iterable[Timed[None]], loop: Loop) -> None:
        for t_ms, _, output in outputs:
            log_probs, layer, end_ms = output.log_probs, output.exit_layer, t_ms + self._step_ms
            answer = self.scorer.answer(log_probs, layer)
            if answer and answer.top.confidence >= (self._options.min_confidence or 0):
                verdict = Verdict.ACCEPTED
            elif log_probs.argmax() != len(log_probs) - 1:
                verdict, answer = Verdict.DECLINED, self.scorer.closest(log_probs, layer)
            else:
                self._run = None
                self.is_paused |= t_ms - self._earliest_start_ms > constants.PAUSE_GLOSSES * self._gloss_ms
                continue
            start_ms = max(self._earliest_start_ms, end_ms - self._gloss_ms)
            caption = Caption("partial", start_ms, end_ms, answer.best(self._options.top_k), layer)
            if (
                self._run
                and verdict is self._run[0]
                and (verdict is Verdict.DECLINED or caption.gloss == self._run[1].gloss)
            ):
                _, before, arc = self._run
                loop.remove(arc)
                likelier = max(before, caption, key=lambda each: each.confidence)
                caption = replace(before, end_ms=end_ms, alternatives=likelier.alternatives)
            self._add(verdict, caption, loop)

    def _add(self, verdict: Verdict, caption: Caption, loop: Loop) -> None:
        """Its gain is slight, so that a spelled word takes its time."""
        start_ms = loop.after_said(caption.start_ms)
        gain = constants.SIGN_COST * (start_ms < caption.end_ms)
        loop.add([arc := Arc(start_ms, caption.end_ms, gain, partial(_given, verdict, caption))])
        self._run = verdict, caption, arc
        self._earliest_start_ms = caption.end_ms
        self.is_paused = False


def _given(verdict: Verdict, caption: Caption, is_over: bool) -> Steps[tuple[Verdict, Caption]]:
    yield from ()
    return verdict, caption
