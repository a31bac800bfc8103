import numpy as np

from signserve.recognition.ctc import greedy


def test_greedy_merges_repeats_but_not_across_a_blank():
    assert greedy(np.eye(3)[[2, 0, 0, 2, 0, 1, 1]]) == [0, 0, 1]
