"""The sign that competes best with the expected one: any of the model's, and any that the vocabulary was taught."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from signserve.keypoints.track import Floats
from signserve.practice.expected_sign import ExpectedSign, confidence_of
from signserve.recognition.scorer import EmbeddedExample, unit
from signserve.recognition.sign_model import SignModel

# In cosines. Chosen on `val`, where about one attempt in twenty passes as the sign that is most like it.
_PRIOR_WEIGHT = 0.2  # on the log of a sign's prior, since a learner seldom makes a rare sign by mistake
_EXPECTED_PRIOR = 0.7  # the least that the expected sign counts for
_TOLERATED_LEAD = 0.035
_CLEAR_LEAD = 0.08
_CLEAR_COSINE = 0.4  # below this the attempt is like no sign, though one must be the nearest
_STEEPNESS = 1.5  # against that of the expected sign's own margin


class Rival(NamedTuple):
    """`lead` is how much better it fits than the expected sign, and is usually negative."""

    words: list[str]
    lead: float
    cosine: float

    @property
    def doubt(self) -> float:
        """The chance that the attempt is this sign."""
        return confidence_of(_STEEPNESS * (self.lead - _TOLERATED_LEAD))

    @property
    def is_clear(self) -> bool:
        return self.lead > _CLEAR_LEAD and self.cosine > _CLEAR_COSINE


def best_rival(model: SignModel, expected: ExpectedSign, taught: Iterable[EmbeddedExample], embedding: Floats) -> Rival:
    """A sign that was taught under another name is no rival to itself."""
    manifest = model.manifest
    cosines = model.recogniser.cosines(embedding[None])[0]
    priors = np.array([0 if n is None else manifest.priors[n] if manifest.priors else 1 for n in manifest.classes])
    own = cosines[expected.classes] + _PRIOR_WEIGHT * np.log(np.maximum(priors[expected.classes], _EXPECTED_PRIOR))
    own_fit = float(own.max(initial=expected.taught_cosines(embedding[None])[0]))
    same = {*expected.classes, *(int(n) for example in expected.examples for n in example.same_classes)}
    priors[list(same)] = 0
    fits = np.where(priors > 0, cosines + _PRIOR_WEIGHT * np.log(priors + 1e-9), -2)
    best = int(fits.argmax())
    rivals = [Rival(model.words_of(best), float(fits[best]) - own_fit, float(cosines[best]))]
    by_gloss = defaultdict(list)
    for example in taught:
        by_gloss[example.gloss].append(example)
    own_words = {expected.gloss, *(word for number in expected.classes for word in model.words_of(number))}
    for gloss, examples in by_gloss.items():
        if gloss not in own_words and not any(set(expected.classes) & set(each.same_classes) for each in examples):
            cosine = float(unit(np.mean([example.embedding for example in examples], 0)) @ embedding)
            rivals.append(Rival([gloss], cosine - own_fit, cosine))
    return max(rivals, key=lambda rival: rival.lead)
