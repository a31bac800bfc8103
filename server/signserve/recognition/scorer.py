"""One vocabulary's view of a model: logits and embeddings in, a confidence for each of its signs out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from signserve.errors import SignserveError
from signserve.keypoints.track import Floats
from signserve.recognition.manifest import Calibration, Manifest

# Taken off the cosine of a sign outside the vocabulary when a stream is segmented, so that those inside win near ties.
_OUTSIDE_PENALTY = 0.1


@dataclass(frozen=True)
class EmbeddedExample:
    """A taught example. `same_classes` are the model's own classes that may be the same sign under another name."""

    gloss: str
    embedding: Floats
    same_classes: NDArray[np.intp]


def unit(vectors: Floats) -> Floats:
    result: Floats = vectors / np.maximum(np.sqrt((vectors * vectors).sum(-1, keepdims=True)), 1e-9)
    return result


def margin(probs: Floats) -> Floats:
    """How far the best sign's probability is above the second's. Later layers mostly just reorder near ties."""
    if probs.shape[-1] < 2:
        return probs[..., 0]
    best = np.partition(probs, -2)
    result: Floats = best[..., -1] - best[..., -2]
    return result


def log_odds(probs: Floats) -> Floats:
    result: Floats = np.log((probs + 1e-12) / (1 + 1e-7 - probs.astype(np.float64)))
    return result


def calibrated(probs: Floats, calibration: Calibration) -> Floats:
    result: Floats = 1 / (1 + np.exp(-calibration.slope * log_odds(probs) - calibration.shift))
    return result


class Scorer:
    """Immutable. Those of `glosses` that the model lacks are passed over, so that a vocabulary outlives its model."""

    def __init__(self, manifest: Manifest, glosses: Sequence[str], taught: Sequence[EmbeddedExample] = ()) -> None:
        examples: dict[str, list[Floats]] = {}
        for example in taught:
            examples.setdefault(example.gloss, []).append(example.embedding)
        chosen = set(glosses).intersection(manifest.glosses)
        self.glosses = list(dict.fromkeys([*(gloss for gloss in glosses if gloss in chosen), *examples]))
        if not self.glosses:
            raise SignserveError(
                "empty_vocabulary", "The vocabulary has no signs yet. Teach it one, or choose some.", 409
            )
        self.calibration = manifest.calibration_for(len(self.glosses))
        self._scale = manifest.scale
        self._temperatures = manifest.temperatures

        # The columns are the model's classes and then the taught signs; each belongs to a gloss, or to none.
        place = {gloss: n for n, gloss in enumerate(self.glosses)}
        trained = [None if n is None else manifest.glosses[n] for n in manifest.classes]
        owners = np.array([place[g] if g and g in chosen else -1 for g in trained] + [place[g] for g in examples])
        self._columns = np.argsort(owners, kind="stable")[np.count_nonzero(owners < 0) :]
        self._starts = np.searchsorted(owners[self._columns], np.arange(len(self.glosses)))
        self._outside = np.where(owners < 0, manifest.outside_weight, 0).astype(np.float32)
        for example in taught:  # a trained sign that was taught under a new name must not count against it
            self._outside[example.same_classes] = 0
        self._penalties = np.where(owners >= 0, 0, np.where(self._outside > 0, _OUTSIDE_PENALTY, np.inf)).astype(
            np.float32
        )
        self._centres = unit(np.stack([np.mean(each, 0) for each in examples.values()])) if examples else None

    def window_scores(self, logits: Floats, embeddings: Floats) -> Floats:
        """Each window's cosine to the nearest of the vocabulary's, or, less a penalty, to the nearest outside it.

        So a sign from outside is taken whole and declined, and not cut into pieces that look like signs inside.
        """
        cosines = self._with_taught(logits, embeddings) / self._scale
        result: Floats = (cosines - self._penalties).max(1)
        return result

    def _with_taught(self, logits: Floats, embeddings: Floats) -> Floats:
        if self._centres is None:
            return logits
        return np.concatenate([logits, self._scale * (embeddings @ self._centres.T)], 1)

    def probs(self, logits: Floats, embeddings: Floats, layer: int = -1) -> Floats:
        """(signs, glosses), from the outputs of `layer`, which counts from 0. A row sums to 1 or less."""
        logits = self._with_taught(logits, embeddings)
        odds = np.exp((logits - logits.max(1, keepdims=True)) * np.float32(1 / self._temperatures[layer]))
        inside = np.add.reduceat(odds[:, self._columns], self._starts, axis=1)
        total = inside.sum(1, keepdims=True) + (odds * self._outside).sum(1, keepdims=True)
        result: Floats = inside / np.maximum(total, 1e-30)
        return result

    def confidences(self, probs: Floats) -> Floats:
        """The probabilities, with the best one calibrated to how often it is right."""
        best = probs.max(1, keepdims=True).astype(np.float64)
        confidence = calibrated(best, self.calibration)
        # The other signs divide what is left as they did before, and none overtakes the best.
        result: Floats = np.where(
            probs == best,
            confidence,
            np.minimum(probs * (1 - confidence) / np.maximum(1 - best, 1e-6), 0.999 * confidence),
        )
        return result
