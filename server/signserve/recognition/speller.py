"""A VLT that reads fingerspelling from one hand."""

from collections.abc import Sequence

import numpy as np

from signserve.bundles.bundle import Bundle
from signserve.bundles.manifest import VltManifest
from signserve.keypoints.track import Floats
from signserve.recognition.alphabet import BLANK, WORD_END, class_bias
from signserve.recognition.features.hands import hand_features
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

    def stream(self, characters: str, *, early_exit: bool) -> VltStream:
        """It reads only these characters. Its frames are a hand's (21, 2) points, or `NO_HAND`."""
        bias = class_bias("".join(set(characters) & set(self.manifest.glosses)))
        bias[[BLANK, WORD_END]] -= NO_CHARACTER_PENALTY
        return VltStream(self._vlt, slice(None) if early_exit else None, bias)


def _features(streams: Sequence[Recent]) -> Floats:
    before = [recent[0] if len(recent) > 1 else NO_HAND for recent in streams]
    return hand_features(np.array([recent[-1] for recent in streams]), np.array(before))
