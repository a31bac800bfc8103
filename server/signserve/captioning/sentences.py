"""Captions a stream with a sentence model, by greedy CTC.

A caption opens, as a partial, at the first frame whose likeliest class is a gloss of the vocabulary. It is final at the
first frame whose likeliest class is another. A run of frames that are neither blank nor captioned is `unknown`.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from signserve.bundles.manifest import SentenceManifest
from signserve.captioning.captioner import Caption, Events
from signserve.errors import SignserveError
from signserve.keypoints.track import Floats, Keypoints
from signserve.media.frame import Frame, Resampler
from signserve.protocol import Pause, Unknown
from signserve.recognition.recogniser import Answer
from signserve.recognition.vlt import CtcNetworks, CtcStream, Output
from signserve.runtime.steps import Steps
from signserve.schemas import Options

_GAP_MS = 1000  # frames this far apart belong to different sentences
_PAUSE_GLOSSES = 3  # silence for as long as this many glosses take is a pause


class CtcScorer:
    """One vocabulary's view of a sentence model. Immutable."""

    def __init__(self, manifest: SentenceManifest, glosses: Sequence[str]) -> None:
        number = {gloss: n for n, gloss in enumerate(manifest.glosses)}
        self.words = [(gloss,) for gloss in glosses if gloss in number]
        if not self.words:
            raise SignserveError("empty_vocabulary", f"The vocabulary has none of the signs of {manifest.name}.", 409)
        self._columns = np.array([number[gloss] for (gloss,) in self.words])

    def answer(self, log_probs: Floats, exit_layer: int) -> Answer | None:
        """None if the likeliest class is the blank, or a sign outside the vocabulary."""
        inside = log_probs[self._columns]
        return Answer(self.words, np.exp(inside), exit_layer) if inside.max() >= log_probs.max() else None


class CtcCaptioner:
    """CTC marks a moment in a sign rather than its extent, so a caption's start is an estimate."""

    def __init__(self, networks: CtcNetworks, scorer: CtcScorer, options: Options) -> None:
        self.scorer = scorer
        self._networks = networks
        self._options = options
        self._step_ms = 1000 / networks.manifest.fps
        self._gloss_ms = networks.manifest.window * self._step_ms  # a gloss's mean length
        self._next_index = 0
        self._restart()

    def _restart(self) -> None:
        self._stream = CtcStream(self._networks, early_exit=self._options.early_exit != "off")
        self._resampler = Resampler(self._networks.manifest.fps)
        self._unanswered_ms: deque[float] = deque()  # the times of the steps that wait for their look-ahead
        self._last_ms: float | None = None
        self._earliest_start_ms = np.inf
        self._partial: Caption | None = None
        self._unknown: Unknown | None = None
        self._pause_is_owed = False

    def push(self, frame: Frame | Keypoints, rate_share: float = 1) -> Steps[Events]:
        """The model has a rate of its own, whatever `rate_share`."""
        events: Events = []
        if self._last_ms is not None and frame.t_ms - self._last_ms > _GAP_MS:
            events += yield from self.flush()
        self._last_ms = frame.t_ms
        self._earliest_start_ms = min(self._earliest_start_ms, frame.t_ms)
        for t_ms in self._resampler.ticks(frame.t_ms):
            self._unanswered_ms.append(t_ms)
            events += self._decode((yield from self._stream.push(frame)))
        return events

    def flush(self) -> Steps[Events]:
        events = self._decode((yield from self._stream.flush())) + self._finalise()
        events += [Pause()] if self._pause_is_owed else []
        self._restart()
        return events

    def _decode(self, outputs: Iterable[Output]) -> Events:
        events: Events = []
        for log_probs, layer in outputs:
            t_ms = self._unanswered_ms.popleft()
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
                self._unknown = Unknown(start_ms=self._unknown.start_ms, end_ms=end_ms)
                continue
            events += self._finalise()
            start_ms = max(self._earliest_start_ms, end_ms - self._gloss_ms)
            if accepted:
                self._partial = Caption("partial", self._next_index, start_ms, end_ms, best, layer)
                events.append(self._partial)
            elif declined:
                self._unknown = Unknown(start_ms=start_ms, end_ms=end_ms)
            elif self._pause_is_owed and t_ms - self._earliest_start_ms > _PAUSE_GLOSSES * self._gloss_ms:
                self._pause_is_owed = False
                events.append(Pause())
        return events

    def _finalise(self) -> Events:
        if unknown := self._unknown:
            self._unknown = None
            self._earliest_start_ms = unknown.end_ms
            return [unknown]
        caption = self._partial
        if caption is None:
            return []
        self._partial = None
        self._next_index += 1
        self._earliest_start_ms = caption.end_ms
        self._pause_is_owed = True
        return [replace(caption, kind="final")]
