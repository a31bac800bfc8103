"""How well an attempt fits the one sign that was expected, whatever else a vocabulary holds."""

from collections.abc import Sequence

import numpy as np

from signserve.keypoints.sign import Sign
from signserve.keypoints.track import Floats
from signserve.recognition.scorer import EmbeddedExample, unit
from signserve.recognition.sign_model import SignModel

# Chosen on `val`, where about one wrong sign in 170 passes.
_NEAREST_WEIGHT = 0.5  # of the cosine to the model's nearest class, which is lower for all of an unusual signer's signs
_MIN_SCORE = 0.035
_SLOPE = 20  # of the log-odds against the margin, when right and wrong attempts are equally common
_CLOSE_SECOND = 0.12  # a way to make the sign whose cosine is this near the best may be the one that was meant


class ExpectedSign:
    """The model's classes for `gloss`, and the mean of its taught `examples`, which is the last of its variants."""

    def __init__(self, model: SignModel, gloss: str, examples: Sequence[EmbeddedExample]) -> None:
        self.gloss = gloss
        self.examples = examples
        self.classes = model.classes_of(gloss)
        self._model = model
        self._centre = unit(np.mean([example.embedding for example in examples], 0)) if examples else None

    def margins(self, signs: Sequence[Sign]) -> Floats:
        return self.margins_of(self._model.embed(signs))

    def margins_of(self, embeddings: Floats) -> Floats:
        """Above 0 is a match."""
        cosines = self._model.recogniser.cosines(embeddings)
        own = self._own(cosines, embeddings).max(1)
        result: Floats = own - _NEAREST_WEIGHT * np.maximum(cosines.max(1), own) - _MIN_SCORE
        return result

    def likely_variants(self, embedding: Floats) -> list[int | None]:
        """The classes that the attempt may be, the nearest first. None stands for the taught examples."""
        own = self._own(self._model.recogniser.cosines(embedding[None]), embedding[None])[0]
        variants = [*self.classes, None]
        return [variants[number] for number in np.argsort(-own) if own[number] > own.max() - _CLOSE_SECOND]

    def taught_cosines(self, embeddings: Floats) -> Floats:
        return np.full(len(embeddings), -1.0) if self._centre is None else embeddings @ self._centre

    def _own(self, cosines: Floats, embeddings: Floats) -> Floats:
        return np.column_stack([cosines[:, self.classes], self.taught_cosines(embeddings)])


def confidence_of(margin: float) -> float:
    return float(1 / (1 + np.exp(-_SLOPE * margin)))
