"""A small VLT that says what raised hands are doing. It knows no vocabulary, so it serves any model of signs."""

from enum import IntEnum

from signserve.bundles.bundle import Bundle
from signserve.bundles.manifest import VltManifest
from signserve.recognition.features.frames import HISTORY, newest_features
from signserve.recognition.vlt import StreamingVlt, VltStream
from signserve.runtime.network import CPU


class Tag(IntEnum):
    """The tagger's classes."""

    REST = 0
    GESTURE = 1
    SIGNING = 2
    SPELLING = 3


class Tagger:
    """Safe to use from any thread."""

    def __init__(self, bundle: Bundle[VltManifest], provider: str = CPU) -> None:
        self.bundle = bundle
        self.manifest = bundle.manifest
        self._vlt = StreamingVlt(bundle, provider, newest_features, HISTORY)

    def stream(self) -> VltStream:
        """Its frames come from `frame_skeleton`."""
        return VltStream(self._vlt, None)
