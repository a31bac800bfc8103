from collections import Counter
from itertools import groupby, product

import numpy as np

from signserve.recognition.ctc import greedy
from signserve_training.papers.beam_search import prefix_beam


def test_the_beam_sums_paths_where_greedy_takes_one():
    log_probs = np.log([[0.4, 0.6]] * 2)
    assert (greedy(log_probs), prefix_beam(log_probs, 2)) == ([], [0])


def test_a_wide_beam_finds_the_likeliest_labelling():
    for probs in np.random.default_rng(0).dirichlet(np.ones(3), (20, 5)):
        totals = Counter()
        for path in product(range(3), repeat=5):
            totals[tuple(n for n, _ in groupby(path) if n != 2)] += probs[range(5), path].prod()
        assert tuple(prefix_beam(np.log(probs), 64)) == totals.most_common(1)[0][0]
