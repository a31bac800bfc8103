"""A VLT as the services use it."""

from collections.abc import Sequence

from signserve.bundles.bundle import Bundle
from signserve.bundles.manifest import SentenceManifest
from signserve.captioning.sentences import CtcCaptioner, CtcScorer
from signserve.recognition.model import Model
from signserve.recognition.scorer import EmbeddedExample
from signserve.recognition.vlt import CtcNetworks
from signserve.runtime.network import CPU
from signserve.schemas import Options

_MIN_PICTURE_FPS = 10  # a slower model still gets a picture near each of its steps


class SentenceModel(Model[CtcScorer]):
    manifest: SentenceManifest

    def __init__(self, bundle: Bundle[SentenceManifest], provider: str = CPU) -> None:
        super().__init__(bundle, provider)
        self.networks = CtcNetworks(bundle, provider)
        if self.manifest.input == "rgb":
            self.picture_fps = max(self.manifest.fps, _MIN_PICTURE_FPS)

    def scorer(self, glosses: Sequence[str], examples: Sequence[EmbeddedExample] = ()) -> CtcScorer:
        return CtcScorer(self.manifest, glosses)

    def captioner(self, scorer: CtcScorer, options: Options) -> CtcCaptioner:
        return CtcCaptioner(self.networks, scorer, options)
