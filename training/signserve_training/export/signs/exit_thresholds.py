"""Fits, on the validation clips, the margin at which each layer's answer is taken."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from signserve.keypoints.track import Floats
from signserve.recognition.scorer import Scorer, margin

_STEPS = [step / 100 for step in (*range(1, 20), *range(20, 101, 4))]


def fit_thresholds(layers: Sequence[tuple[Floats, Floats]], scorer: Scorer, budget: float) -> list[float]:
    """The thresholds that lose least while the mean sign runs `budget` of the layers after the first.

    The loss is read from the whole model's probabilities, not from the labels: a few hundred labels cannot tell
    a loss of half a point from none. `layers` has each exit's logits and embeddings.
    """
    if len(layers) < 2:
        return []
    probs = np.stack([scorer.probs(*outputs, layer) for layer, outputs in enumerate(layers)])
    whole = probs[-1]
    signs = np.arange(probs.shape[1])
    margins = margin(probs)
    losses = whole.max(-1) - whole[signs, probs.argmax(-1)]

    def cost(thresholds: list[float]) -> tuple[float, float, float]:
        exits = (margins >= np.array([*thresholds, 0])[:, None]).argmax(0)
        spent = float(exits.mean()) / (len(layers) - 1)
        return max(spent - budget, 0), float(losses[exits, signs].mean()), -spent

    # One threshold for the first layer and one for the rest: more would fit the clips rather than the model.
    return min(([first] + [later] * (len(layers) - 2) for first, later in product(_STEPS, _STEPS)), key=cost)
