"""CTC decoding. Log-probabilities are (frames, classes), with the blank last."""

from itertools import groupby

import numpy as np

from signserve.keypoints.track import Floats


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(-1, keepdims=True)
    result: Floats = shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))
    return result


def greedy(log_probs: Floats) -> list[int]:
    """The likeliest path, with its repeats merged and its blanks taken out."""
    return [label for label, _ in groupby(log_probs.argmax(-1).tolist()) if label != log_probs.shape[-1] - 1]
