"""What is needed of a loaded model, of single signs or of sentences."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar

import numpy as np

from signserve.bundles.bundle import Bundle
from signserve.bundles.manifest import Manifest, VltManifest
from signserve.errors import SignserveError
from signserve.keypoints.sign import Sign
from signserve.keypoints.track import Floats
from signserve.recognition.scorer import EmbeddedExample

ScorerT = TypeVar("ScorerT")
MAX_BATCH_STREAMS = 12  # in one network call; beyond this a batch saves little, and its first stream waits longer


class Model(ABC, Generic[ScorerT]):
    """Safe to use from any thread. `picture_fps` is its rate of pictures, or None if it takes keypoints."""

    picture_fps: float | None = None
    can_be_taught = False

    def __init__(self, bundle: Bundle[Manifest | VltManifest], provider: str) -> None:
        self.bundle = bundle
        self.manifest = bundle.manifest
        self.provider = provider

    @abstractmethod
    def scorer(self, glosses: Sequence[str], examples: Sequence[EmbeddedExample] = ()) -> ScorerT:
        """For those of `glosses` that the model has. Raises `empty_vocabulary` if that leaves no sign."""

    def embed(self, signs: Sequence[Sign]) -> Floats:
        """(signs, width). The width is 0 unless the model can be taught."""
        return np.zeros((len(signs), 0), np.float32)

    def examples(self, glosses: Sequence[str], embeddings: Floats) -> list[EmbeddedExample]:
        """Embeddings from `embed`, as `scorer` takes them."""
        return [EmbeddedExample(*pair, np.zeros(0, np.intp)) for pair in zip(glosses, embeddings, strict=True)]

    def cannot_teach(self) -> SignserveError:
        advice = "Choose a model of single signs with a cosine classifier."
        return SignserveError("cannot_teach", f"The model {self.manifest.name} cannot take taught signs. {advice}", 409)
