"""Captions a stream with a sentence model, by greedy CTC. A plain state machine: frames in, events out."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from signserve.keypoints.track import Floats, Keypoints
from signserve.media.frame import Frame, Metronome
from signserve.recognition.captions import Caption, Events, Pause
from signserve.recognition.recogniser import Answer
from signserve.recognition.sentence_model import SentenceModel, SentenceRun

_GAP_MS = 1000  # frames this far apart belong to different sentences
_PAUSE_GLOSSES = 3  # silence for as long as this many glosses take is a pause


class CtcCaptioner:
    """CTC marks a moment in a sign rather than its extent, so a caption's start is an estimate."""

    def __init__(
        self,
        model: SentenceModel,
        glosses: Sequence[str],
        min_confidence: float,
        *,
        early_exit: bool,
        alternatives: int,
    ) -> None:
        self._model, self._min_confidence = model, min_confidence
        self._early_exit, self._alternatives = early_exit, alternatives
        number = {gloss: n for n, gloss in enumerate(model.manifest.glosses)}
        self._glosses = [gloss for gloss in glosses if gloss in number]
        self._columns = np.array([number[gloss] for gloss in self._glosses])
        self._step_ms = 1000 / model.manifest.fps
        self._index = 0
        self._restart()

    def _restart(self) -> None:
        self._run = SentenceRun(self._model, early_exit=self._early_exit)
        self._metronome = Metronome(self._model.manifest.fps)
        self._times: deque[float] = deque()
        self._last_ms: float | None = None
        self._free_from_ms = np.inf
        self._open: Caption | None = None
        self._spoke = False

    def push(self, frame: Frame | Keypoints) -> Events:
        events = self.flush() if self._last_ms is not None and frame.t_ms - self._last_ms > _GAP_MS else []
        self._last_ms, self._free_from_ms = frame.t_ms, min(self._free_from_ms, frame.t_ms)
        for t_ms in self._metronome.ticks(frame.t_ms):
            self._times.append(t_ms)
            events += self._read(self._run.push(frame))
        return events

    def flush(self) -> Events:
        events = self._read(self._run.finish()) + self._close()
        events += [Pause()] if self._spoke else []
        self._restart()
        return events

    def _read(self, outputs: Iterable[tuple[Floats, int]]) -> Events:
        events: Events = []
        usual_ms = self._model.manifest.window * self._step_ms
        for log_probs, layer in outputs:
            t_ms, probs = self._times.popleft(), np.exp(log_probs)
            best = Answer(self._glosses, probs[self._columns], layer).best(self._alternatives)
            gloss, confidence = best[0] if probs[self._columns].max() > probs[-1] else (None, 0)
            if self._open and gloss == self._open.gloss:
                surer = replace(self._open, confidence=confidence, alternatives=best)
                self._open = replace(max(self._open, surer, key=lambda c: c.confidence), end_ms=t_ms + self._step_ms)
                continue
            events += self._close()
            if gloss is not None and confidence >= self._min_confidence:
                start_ms = max(self._free_from_ms, t_ms + self._step_ms - usual_ms)
                self._open = Caption(
                    "partial", self._index, gloss, confidence, start_ms, t_ms + self._step_ms, best, layer
                )
                events.append(self._open)
            elif self._spoke and t_ms - self._free_from_ms > _PAUSE_GLOSSES * usual_ms:
                self._spoke = False
                events.append(Pause())
        return events

    def _close(self) -> Events:
        caption, self._open = self._open, None
        if caption is None:
            return []
        self._index, self._free_from_ms, self._spoke = self._index + 1, caption.end_ms, True
        return [replace(caption, kind="final")]
