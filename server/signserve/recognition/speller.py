"""A VLT that reads fingerspelling from one hand."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from signserve.bundles.bundle import Bundle
from signserve.bundles.manifest import VltManifest
from signserve.keypoints.track import Floats
from signserve.recognition.alphabet import BLANK, CLASSES, RULED_OUT, WORD_END, class_bias, network_classes
from signserve.recognition.features.hands import hand_features
from signserve.recognition.numbers import number_log_odds
from signserve.recognition.vlt import Recent, StreamingVlt, VltStream
from signserve.runtime.network import CPU

NO_HAND = np.full((21, 2), np.nan, np.float32)
NO_CHARACTER_PENALTY = 1.0  # on their logits. A stranger's letter is more often missed than one is made up.


class Speller:
    """Safe to use from any thread."""

    def __init__(self, bundle: Bundle[VltManifest], provider: str = CPU) -> None:
        self.bundle = bundle
        self.manifest = bundle.manifest
        self.provider = provider
        self._vlt = StreamingVlt(bundle, provider, _features, history=1)
        self._classes = network_classes(self.manifest.glosses)
        self._pairs = self.manifest.letter_pairs

    def stream(self, characters: str, *, early_exit: bool) -> VltStream:
        """It reads only these characters. Its frames are a hand's (21, 2) points, or `NO_HAND`."""
        bias = class_bias(set(characters) & set(self.manifest.glosses))
        bias[np.setdiff1d(range(CLASSES), self._classes)] = RULED_OUT
        bias[[BLANK, WORD_END]] -= NO_CHARACTER_PENALTY
        return VltStream(self._vlt, slice(None) if early_exit else None, bias, self._classes)

    def log_prior(self, text: str) -> float:
        """How much likelier a word or a number is beforehand than any other of its length."""
        if text.isdecimal():
            return number_log_odds(text)
        return sum(self._pairs.get(first + second, 0) for first, second in pairwise(f" {text}"))


def _features(streams: Sequence[Recent]) -> Floats:
    before = [recent[0] if len(recent) > 1 else NO_HAND for recent in streams]
    return hand_features(np.array([recent[-1] for recent in streams]), np.array(before))
