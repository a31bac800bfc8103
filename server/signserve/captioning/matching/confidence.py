"""How likely each candidate is to be the phrase that was signed, against the others and against none of them.

It is a conditional logit: a softmax over a weighted sum of each candidate's `Features`, in which "none" scores 0.
`python -m benchmarks.accuracy.grammars DATA` fits the weights on the validation signers.
"""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from signserve.captioning.grammar.lexicon import FIRST_SIGN
from signserve.captioning.matching.search import Candidate, PhraseSearch
from signserve.keypoints.track import Floats
from signserve.recognition.alphabet import SYMBOLS

MIN_CONFIDENCE = 0.5
_MIN_SCORE = 3.0  # a lower score is no steady divisor
_FULL_LETTER = 3.0  # a letter that is held for longer is no surer


class Features(NamedTuple):
    bias: float
    log_prior: float  # of the phrase, among all that the grammar has
    shortfall: float  # of its score from the free path's, at the same costs, as a share of that
    behind: float  # the logarithm of how far its score is behind the best path's, which may be half a phrase
    unexplained: float  # the logarithm of the signing before and after it
    non_sign: float  # the mean probability that one of its windows is no sign
    signs: float  # the sum of its signs' fits
    last_sign: float  # the fit of the sign that ends it, if one does
    has_letters: float
    letters: float  # the sum of its letters' gains
    letter_regret: float  # what the likeliest letters would gain beyond that


WEIGHTS = Features(5.54, 0.49, 3.5, -1.22, -0.21, -2.66, 0.79, 0.99, -2.89, 0.42, -0.12)


def features(search: PhraseSearch, candidate: Candidate) -> Features:
    path = candidate.path
    assert path
    letters = [0.0] * len(path.units)
    spelled = [SYMBOLS[unit] for unit in map(ord, path.units) if unit < len(SYMBOLS)]
    is_lone_number = len(spelled) == 1 and spelled[0].isdecimal()  # such as 7 or 12, which is no less sure than 34
    score = regret = 0.0
    for segment in path.segments:
        step, unit = search.steps[segment.step], ord(path.units[segment.place])
        gain = float(step.gains[unit, segment.span])
        score += gain - step.least_cost
        if unit < FIRST_SIGN:
            letters[segment.place] += gain
            regret += float(step.best[segment.span]) - gain
    before, until = (search.signing[search.row_at(t_ms)] for t_ms in (candidate.start_ms, candidate.end_ms))
    return Features(
        bias=1,
        log_prior=candidate.reading.log_prior,
        shortfall=(score - search.free[-1]) / max(search.free[-1], _MIN_SCORE),
        behind=math.log1p(search.best_score - path.score),
        unexplained=math.log1p(before + search.signing[-1] - until),
        non_sign=fmean(float(search.steps[each.step].non_sign[each.span]) for each in path.segments),
        signs=sum(candidate.sign_fits),
        last_sign=candidate.sign_fits[-1] if ord(path.units[-1]) >= FIRST_SIGN else 0,
        has_letters=len(candidate.sign_fits) < len(path.units),
        letters=sum(min(gain, _FULL_LETTER) for gain in letters) * (1 + is_lone_number),
        letter_regret=regret,
    )


def confidences(rows: Sequence[Features], limits: Sequence[float], weights: Sequence[float] = WEIGHTS) -> Floats:
    """One for each candidate, and none above its limit. What they leave of 1 is for none of them."""
    logits = np.append(np.reshape(rows, (-1, len(weights))) @ weights, 0)
    odds = np.exp(logits - logits.max())
    return np.asarray(np.minimum(odds[:-1] / odds.sum(), limits))
