"""A sentence model's evidence: each frame, as a span that may be a sign."""

import math

import numpy as np

from signserve.captioning.grammar.lexicon import SignUnits
from signserve.captioning.matching.evidence import Evidence
from signserve.keypoints.track import Keypoints
from signserve.media.frame import Frame
from signserve.recognition.sentence_model import SentenceModel, stream_input
from signserve.recognition.timed_stream import Timed, TimedStream
from signserve.runtime.steps import Steps

_FLOOR = 0.002  # on the probabilities. A sure frame then gains about as much as a sure sign does from the Siformer.
_NEW_COST, _REPEAT_COST = 0.5, 0.0
_GAP_MS = 1000
_PAUSE_GLOSSES = 2  # CTC marks one moment of a sign, so the signer has stopped only after silence for this long
_NON_SIGN, _SURE_GAIN = np.zeros(1, np.float32), np.log([1 + 1 / _FLOOR], dtype=np.float32)


class SentenceFrames:
    """A `Source`. `units` may be replaced at any moment."""

    def __init__(self, model: SentenceModel, units: SignUnits, *, early_exit: bool) -> None:
        self.units = units
        self.known_ms = self.stopped_ms = -math.inf
        self.is_up = False
        self._model = model
        self._early_exit = early_exit
        self._step_ms = 1000 / model.manifest.fps
        self._restart()

    def _restart(self) -> None:
        self._stream = TimedStream[None](self._model.stream(early_exit=self._early_exit), self._model.manifest.fps)
        self._last_ms = math.inf

    def push(self, frame: Frame | Keypoints, rate_share: float) -> Steps[list[Evidence]]:
        """The model has a rate of its own, whatever `rate_share`."""
        found = (yield from self.flush()) if frame.t_ms - self._last_ms > _GAP_MS else []
        self._last_ms = frame.t_ms
        found += self._read((yield from self._stream.push(frame.t_ms, stream_input(frame), None)))
        self.known_ms = next((t_ms - 1 for t_ms, _ in self._stream.unanswered), frame.t_ms)
        return found

    def flush(self) -> Steps[list[Evidence]]:
        found = self._read((yield from self._stream.flush()))
        self._restart()
        return found

    def forget(self) -> None:
        """No frame counts twice anyway."""

    def _read(self, outputs: list[Timed[None]]) -> list[Evidence]:
        found = []
        for t_ms, _, output in outputs:
            units, probs = self.units, np.exp(output.log_probs)[None]
            blank = probs[0, -1] + _FLOOR
            gains = units.table(np.log((units.probs(units.scorer.probs(probs)).T + _FLOOR) / blank))
            best = np.maximum(np.log((probs[:, :-1].max(1) + _FLOOR) / blank), gains.max(0))
            if best[0] > 0:
                self.stopped_ms = t_ms + _PAUSE_GLOSSES * self._model.manifest.window * self._step_ms
            starts = [t_ms - self._step_ms + 1]
            found.append(Evidence(starts, t_ms, gains, _NEW_COST, _REPEAT_COST, best, _NON_SIGN, _SURE_GAIN))
        return found
