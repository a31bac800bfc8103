"""One vocabulary's view of a model: logits and embeddings in, a confidence for each of its signs out."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from signserve.bundles.manifest import Calibration, Manifest
from signserve.errors import SignserveError
from signserve.keypoints.track import Floats
from signserve.recognition.chosen_signs import ChosenSigns

_SHORT_LIST = 50  # signs. With fewer, signers often go outside the list.
FAR_BETTER = 15  # times, whatever the priors
HOTWORD_WEIGHT = 5.0  # a hotword's prior, against 1 for the commonest sign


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
    """Immutable. Those of `glosses` that the model lacks are passed over, so that a vocabulary outlives its model.

    `words` has, for each of the vocabulary's signs, those of its words that the vocabulary has, commonest first.
    """

    def __init__(
        self, manifest: Manifest, glosses: Sequence[str] | ChosenSigns, taught: Sequence[EmbeddedExample] = ()
    ) -> None:
        chosen = glosses if isinstance(glosses, ChosenSigns) else ChosenSigns(manifest, glosses)
        examples: dict[str, list[Floats]] = {}
        alike: dict[str, set[int]] = {}
        for example in taught:
            examples.setdefault(example.gloss, []).append(example.embedding)
            alike.setdefault(example.gloss, set()).update(example.same_classes.tolist())
        self.words, places = chosen.words.copy(), []
        for gloss, classes in alike.items():
            if (place := chosen.place_of(gloss, classes)) is None:
                place = len(self.words)
                self.words.append((gloss,))
            places.append(place)
        if not self.words:
            message = "The vocabulary has no signs yet. Teach it one, or choose some."
            raise SignserveError("empty_vocabulary", message, 409)
        size = len({word for words in self.words for word in words})
        self.calibration = manifest.calibration_for(size)
        self.knows_non_signs = manifest.non_sign_classes > 0
        self._scale = manifest.scale
        self._temperatures = manifest.temperatures
        self._non_sign_floor = manifest.non_signs.floor * manifest.scale
        self._non_sign_slope = manifest.non_signs.slope
        self._centres = unit(np.array([sum(each) for each in examples.values()])) if examples else None

        # The columns are the model's classes and then the taught signs; each belongs to one of `words`, or to none.
        self._owners = owners = np.append(chosen.owners, np.array(places, np.intp))
        inside = owners >= 0
        self._columns = np.argsort(owners, kind="stable")[np.count_nonzero(~inside) :]
        self._starts = np.searchsorted(owners[self._columns], np.arange(len(self.words)))
        self._non_signs = slice(len(manifest.classes) - manifest.non_sign_classes, len(manifest.classes))
        priors = np.append(chosen.priors, np.ones(len(places), np.float32))
        same = np.fromiter(set[int]().union(*alike.values()), np.intp)
        priors[same[~inside[same]]] = 0  # what was taught under a new name must not count against it
        self._priors = priors
        # Someone who narrows a vocabulary expects each of its signs, however rare the word.
        self._weights = np.where(inside, priors if chosen.has_all else 1, manifest.outside_weight * priors).astype(
            np.float32
        )
        self._weights[self._non_signs] = priors[self._non_signs]
        outside = ~inside & (priors > 0)
        outside[self._non_signs] = False
        self._kinds = self._columns, np.flatnonzero(outside), np.r_[self._non_signs]
        # Each column's sign among the model's, from 1, if that is outside the vocabulary.
        self._rivals = np.zeros(len(owners), np.intp)
        self._rivals[: len(manifest.classes)] = chosen.signs + 1
        self._rivals[inside] = 0

    @cached_property
    def flat(self) -> "Scorer":
        """The same signs with none favoured, inside the vocabulary or outside, and with raw probabilities.

        A grammar says what is expected, and is judged against all that the model knows.
        """
        flat = copy(self)
        flat._priors = flat._weights = (self._priors > 0).astype(np.float32)
        flat.calibration = Calibration(size=self.calibration.size)
        return flat

    def favouring(self, places: Sequence[int]) -> "Scorer":
        """With these of its `words` likelier beforehand than any other."""
        favouring = copy(self)
        favouring._weights = np.where(np.isin(self._owners, places), np.float32(HOTWORD_WEIGHT), self._weights)
        return favouring

    def span_probs(self, logits: Floats, embeddings: Floats) -> tuple[Floats, Floats, Floats]:
        """`both_probs` of the first layer, and between them that of the likeliest class that is a sign, anywhere."""
        odds = self._odds(logits, embeddings, 0) * self._weights
        odds /= np.maximum(odds.sum(1, keepdims=True), 1e-30)
        probs = np.add.reduceat(odds[:, self._columns], self._starts, axis=1)
        non_sign = odds[:, self._non_signs].sum(1)
        odds[:, self._non_signs] = 0
        return probs, np.maximum(odds.max(1), probs.max(1)), non_sign

    def nearest(self, logits: Floats, embeddings: Floats) -> Floats:
        """(inputs, 3) of cosines: to the nearest sign inside the vocabulary, outside it, and non-sign. −1 for none."""
        logits = self._with_taught(logits, embeddings)
        return np.array([logits.take(each, 1).max(1, initial=-self._scale) / self._scale for each in self._kinds]).T

    def _with_taught(self, logits: Floats, embeddings: Floats) -> Floats:
        if self._centres is None:
            return logits
        return np.concatenate([logits, self._scale * (embeddings @ self._centres.T)], 1)

    def _odds(self, logits: Floats, embeddings: Floats, layer: int) -> Floats:
        logits = self._with_taught(logits, embeddings).copy()
        logits[:, self._non_signs] = self._non_sign_floor + self._non_sign_slope * logits[:, self._non_signs]
        odds: Floats = np.exp((logits - logits.max(1, keepdims=True)) * np.float32(1 / self._temperatures[layer]))
        return odds

    def probs(self, logits: Floats, embeddings: Floats, layer: int = -1) -> Floats:
        """(inputs, words), from the outputs of `layer`, which counts from 0. A row sums to 1 or less."""
        return self._probs(self._odds(logits, embeddings, layer))

    def both_probs(self, logits: Floats, embeddings: Floats, layer: int = -1) -> tuple[Floats, Floats]:
        """`probs`, and for each input that it is no sign at all, inside the vocabulary or outside."""
        odds = self._odds(logits, embeddings, layer)
        of_non_signs = odds[:, self._non_signs] @ self._priors[self._non_signs]
        return self._probs(odds), of_non_signs / np.maximum(odds @ self._priors, 1e-30)

    def _probs(self, odds: Floats) -> Floats:
        odds = odds * self._weights
        inside = np.add.reduceat(odds[:, self._columns], self._starts, axis=1)
        result: Floats = inside / np.maximum(odds.sum(1, keepdims=True), 1e-30)
        return result

    def _outside_probs(self, odds: Floats) -> Floats:
        rows = odds * self._weights
        return np.array([np.bincount(self._rivals, row)[1:].max(initial=0) / max(row.sum(), 1e-30) for row in rows])

    def confidences(self, logits: Floats, embeddings: Floats, layer: int = -1) -> tuple[Floats, Floats]:
        """`probs`, with the best one calibrated to how often it is right; and that of the likeliest sign outside.

        Calibration takes the sign to be in the vocabulary, so in a short list a faint likeness would pass. There
        it raises nothing when one sign outside fits far better than the best, or is likelier than all else together.
        """
        odds = self._odds(logits, embeddings, layer)
        probs, outside = self._probs(odds), self._outside_probs(odds)
        best = probs.max(1, keepdims=True).astype(np.float64)
        is_outside = np.zeros_like(best, bool)
        if len(self.words) < _SHORT_LIST:
            fits_better = self.flat._outside_probs(odds) > FAR_BETTER * self.flat._probs(odds).max(1)
            is_outside[:, 0] = fits_better | (outside > 0.5)
        confidence = np.minimum(calibrated(best, self.calibration), np.where(is_outside, best, 1))
        # The other signs divide what is left as they did before, and none overtakes the best.
        result: Floats = np.where(
            probs == best,
            confidence,
            np.minimum(probs * (1 - confidence) / np.maximum(1 - best, 1e-6), 0.999 * confidence),
        )
        return result, outside
