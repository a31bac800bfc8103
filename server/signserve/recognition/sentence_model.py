"""A VLT that reads sentences of signs, and one vocabulary's view of its scores."""

from collections.abc import Sequence
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from signserve.bundles.bundle import Bundle
from signserve.bundles.manifest import VltManifest
from signserve.errors import SignserveError
from signserve.keypoints.track import Floats, Keypoints
from signserve.media.frame import Frame
from signserve.recognition.features.frames import HISTORY, frame_skeleton, newest_features
from signserve.recognition.model import Model
from signserve.recognition.recogniser import Answer
from signserve.recognition.scorer import HOTWORD_WEIGHT, EmbeddedExample
from signserve.recognition.vlt import StreamingVlt, VltStream
from signserve.runtime.network import CPU

_MIN_PICTURE_FPS = 10  # a slower model still gets a picture near each of its steps
_BLANK = slice(-1, None)


class CtcScorer:
    """One vocabulary's view of a sentence model. Immutable."""

    def __init__(self, manifest: VltManifest, glosses: Sequence[str]) -> None:
        number = {gloss: n for n, gloss in enumerate(manifest.glosses)}
        self.words = [(gloss,) for gloss in glosses if gloss in number]
        if not self.words:
            raise SignserveError("empty_vocabulary", f"The vocabulary has none of the signs of {manifest.name}.", 409)
        self._columns = np.array([number[gloss] for (gloss,) in self.words])
        self._weights = np.ones(len(manifest.glosses) + 1, np.float32)  # the last is for any other sign

    def favouring(self, places: Sequence[int]) -> "CtcScorer":
        """With these of its `words` likelier beforehand than any other."""
        favouring = copy(self)
        favouring._weights = self._weights.copy()
        favouring._weights[self._columns[list(places)]] = HOTWORD_WEIGHT
        return favouring

    def probs(self, of_classes: Floats) -> Floats:
        """From (frames, classes) to (frames, words)."""
        return of_classes[:, self._columns]

    def answer(self, log_probs: Floats, exit_layer: int) -> Answer | None:
        """None if the likeliest class is the blank, or a sign outside the vocabulary."""
        probs = self._favoured(log_probs)
        inside = probs[self._columns]
        return Answer(self.words, inside, exit_layer) if inside.max() >= probs.max() else None

    def closest(self, log_probs: Floats, exit_layer: int) -> Answer:
        return Answer(self.words, self._favoured(log_probs)[self._columns], exit_layer)

    def _favoured(self, log_probs: Floats) -> Floats:
        """The blank keeps its probability."""
        probs: Floats = np.exp(log_probs)
        weighted = probs[:-1] * self._weights
        probs[:-1] = weighted * (probs[:-1].sum() / max(weighted.sum(), 1e-30))
        return probs


class SentenceModel(Model[CtcScorer]):
    manifest: VltManifest

    def __init__(self, bundle: Bundle[VltManifest], provider: str = CPU) -> None:
        super().__init__(bundle, provider)
        if self.manifest.input == "keypoints":
            self._vlt = StreamingVlt(bundle, provider, newest_features, HISTORY)
        else:
            from signserve.papers.pictures import picture_features

            self._vlt = StreamingVlt(bundle, provider, partial(picture_features, self.manifest.side), history=0)
            self.picture_fps = max(self.manifest.fps, _MIN_PICTURE_FPS)

    def scorer(self, glosses: Sequence[str], examples: Sequence[EmbeddedExample] = ()) -> CtcScorer:
        return CtcScorer(self.manifest, glosses)

    def stream(self, *, early_exit: bool) -> VltStream:
        """Its frames come from `stream_input`. Only a blank exits early."""
        return VltStream(self._vlt, _BLANK if early_exit else None)


def stream_input(frame: Frame | Keypoints) -> NDArray[Any]:
    return frame.pixels if isinstance(frame, Frame) else frame_skeleton(frame)
