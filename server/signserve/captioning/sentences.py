"""Captions a stream with a sentence model, by greedy CTC.

A caption opens, as a partial, at the first frame whose likeliest class is a gloss of the vocabulary. It is final at the
first frame whose likeliest class is another. A run of frames that are neither blank nor captioned is `unknown`.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from signserve.captioning.captioner import PAUSE, Caption, Decisions
from signserve.keypoints.track import Keypoints
from signserve.media.frame import Frame
from signserve.protocol import Unknown
from signserve.recognition.sentence_model import CtcScorer, SentenceModel, stream_input
from signserve.recognition.timed_stream import Timed, TimedStream
from signserve.runtime.steps import Steps
from signserve.schemas import Options

_GAP_MS = 1000  # frames this far apart belong to different sentences
_PAUSE_GLOSSES = 3  # silence for as long as this many glosses take is a pause


class SentenceCaptioner:
    """CTC marks a moment in a sign rather than its extent, so a caption's start is an estimate."""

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
        self._last_ms: float | None = None
        self._earliest_start_ms = np.inf
        self._partial: Caption | None = None
        self._unknown: Unknown | None = None

    def push(self, frame: Frame | Keypoints, rate_share: float = 1) -> Steps[Decisions]:
        """The model has a rate of its own, whatever `rate_share`."""
        decisions: Decisions = []
        if self._last_ms is not None and frame.t_ms - self._last_ms > _GAP_MS:
            decisions += yield from self.flush()
        self._last_ms = frame.t_ms
        self._earliest_start_ms = min(self._earliest_start_ms, frame.t_ms)
        return decisions + self._decode((yield from self._stream.push(frame.t_ms, stream_input(frame), None)))

    def flush(self) -> Steps[Decisions]:
        decisions = self._decode((yield from self._stream.flush())) + self._finalise() + [PAUSE]
        self._restart()
        return decisions

    def _decode(self, outputs: Iterable[Timed[None]]) -> Decisions:
        decisions: Decisions = []
        for t_ms, _, output in outputs:
            log_probs, layer = output.log_probs, output.exit_layer
            end_ms = t_ms + self._step_ms
            answer = self.scorer.answer(log_probs, layer)
            best = answer.best(self._options.top_k) if answer else []
            if self._partial and best and best[0].gloss == self._partial.gloss:
                if best[0].confidence > self._partial.confidence:
                    self._partial = replace(self._partial, alternatives=best)
                self._partial = replace(self._partial, end_ms=end_ms)
                continue
            accepted = bool(best) and best[0].confidence >= (self._options.min_confidence or 0)
            declined = not accepted and log_probs.argmax() != len(log_probs) - 1
            if self._unknown and declined:
                self._unknown = self._unknown.model_copy(update={"end_ms": end_ms})
                continue
            decisions += self._finalise()
            start_ms = max(self._earliest_start_ms, end_ms - self._gloss_ms)
            if accepted:
                self._partial = Caption("partial", start_ms, end_ms, best, layer)
                decisions.append(self._partial)
            elif declined:
                closest = self.scorer.closest(log_probs, layer).best(self._options.top_k)
                self._unknown = Unknown(start_ms=start_ms, end_ms=end_ms, alternatives=closest)
            elif t_ms - self._earliest_start_ms > _PAUSE_GLOSSES * self._gloss_ms:
                decisions.append(PAUSE)
        return decisions

    def _finalise(self) -> Decisions:
        if unknown := self._unknown:
            self._unknown = None
            self._earliest_start_ms = unknown.end_ms
            return [unknown]
        caption = self._partial
        if caption is None:
            return []
        self._partial = None
        self._earliest_start_ms = caption.end_ms
        return [replace(caption, kind="final")]
