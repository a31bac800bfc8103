"""Learning-rate schedules, as factors of the recipe's rate."""

from collections.abc import Sequence

import numpy as np

_PATIENCE = 6
_DECAY = 0.7
_MIN_RATE = 0.1


def rate_factor(schedule: str, done: float, steps: int) -> float:
    """The share of the learning rate when `done` of the training, from 0 to 1, is behind."""
    if schedule == "steps":
        return 0.1 ** ((done >= 0.6) + (done >= 0.8))
    return min((done * steps + 1) / min(40, steps / 5), 1, (1 - done) / 0.7)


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
