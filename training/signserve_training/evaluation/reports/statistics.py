"""How far an error rate may be off, and whether two differ by more than chance."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from signserve_training.evaluation.results import ClipResult
from signserve_training.grouping import grouped

_Z = 1.96
_DRAWS = 10_000
_MIN_SIGNERS = 6  # with fewer, no difference between two models could reach p < 0.05


def error_rate(results: Sequence[ClipResult]) -> float:
    return sum(each.errors for each in results) / max(sum(each.words for each in results), 1)


def by_signer(results: Sequence[ClipResult]) -> bool:
    """Whether there are enough to take each as one observation, since one person's clips go wrong together."""
    signers = {each.clip.signer for each in results}
    return None not in signers and len(signers) >= _MIN_SIGNERS


def _totals(results: Sequence[ClipResult]) -> NDArray[np.int64]:
    """Each observation's errors and words."""
    groups = grouped(results, lambda each: each.clip.signer).values() if by_signer(results) else zip(results)
    return np.array([np.sum([(each.errors, each.words) for each in group], 0) for group in groups])


def interval(results: Sequence[ClipResult]) -> tuple[float, float]:
    """Of 95%, for the error rate: a bootstrap, widened to Wilson's, which holds when few or all are wrong."""
    kinds, counts = np.unique(_totals(results), axis=0, return_counts=True)
    errors, words = (np.random.default_rng(0).multinomial(counts.sum(), counts / counts.sum(), _DRAWS) @ kinds).T
    low, high = np.quantile(errors / np.maximum(words, 1), [0.025, 0.975]).tolist()
    least, most = wilson(min(error_rate(results), 1), max(sum(each.words for each in results), 1))
    return min(low, least), max(high, most)


def wilson(rate: float, count: int) -> tuple[float, float]:
    """The 95% interval of a share of `count` independent trials."""
    middle = (rate + _Z**2 / (2 * count)) / (1 + _Z**2 / count)
    reach = _Z * math.sqrt(rate * (1 - rate) / count + _Z**2 / (4 * count**2)) / (1 + _Z**2 / count)
    return max(middle - reach, 0), middle + reach


def p_value(first: Sequence[ClipResult], second: Sequence[ClipResult]) -> float:
    """Of a paired permutation test on the same clips: how often chance alone gives a difference as large."""
    sizes, counts = np.unique(np.abs(differences := _totals(first)[:, 0] - _totals(second)[:, 0]), return_counts=True)
    flipped = (2 * np.random.default_rng(0).binomial(counts, 0.5, (_DRAWS, len(counts))) - counts) @ sizes
    return float((np.count_nonzero(np.abs(flipped) >= abs(differences.sum())) + 1) / (_DRAWS + 1))
