"""The papers' learning-rate schedules, as factors of the recipe's rate."""

from collections.abc import Sequence

import numpy as np

_PATIENCE = 6
_DECAY = 0.7
_MIN_RATE = 0.1


def step_factor(done: float) -> float:
    """×0.1 when 60% of the training is behind, and again at 80%."""
    return 0.1 ** ((done >= 0.6) + (done >= 0.8))


def plateau_factor(word_errors: Sequence[float]) -> float:
    """×0.7 each time the error rate goes more than six epochs without a new low; 0 once that is under a tenth."""
    factor = 1.0
    best = np.inf
    waited = 0
    for rate in word_errors:
        best, waited = min(best, rate), 0 if rate < best else waited + 1
        if waited > _PATIENCE:
            factor = factor * _DECAY
            waited = 0
    return factor if factor >= _MIN_RATE else 0
