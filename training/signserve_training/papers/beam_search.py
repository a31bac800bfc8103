"""CTC's prefix beam search, by which the papers score. The server decodes greedily."""

import math
from collections import defaultdict

import numpy as np

from signserve.keypoints.track import Floats


def prefix_beam(log_probs: Floats, width: int) -> list[int]:
    """The labelling whose paths are likeliest together, among `width` kept at each frame."""
    # A prefix's probability by paths that end in a blank, and by those that end in its last label.
    beams: dict[tuple[int, ...], list[float]] = {(): [1.0, 0.0]}
    for probs in np.exp(log_probs.astype(np.float64)):
        likeliest = np.argsort(-probs[:-1])[:width].tolist()
        grown: defaultdict[tuple[int, ...], list[float]] = defaultdict(lambda: [0.0, 0.0])
        for prefix, (by_blank, by_label) in beams.items():
            grown[prefix][0] += (by_blank + by_label) * probs[-1]
            if prefix:
                grown[prefix][1] += by_label * probs[prefix[-1]]
            for label in likeliest:
                grown[*prefix, label][1] += (by_blank + (0 if prefix[-1:] == (label,) else by_label)) * probs[label]
        kept = sorted(grown, key=lambda prefix: -sum(grown[prefix]))[:width]
        scale = max(math.fsum(grown[kept[0]]), 1e-300)  # so that a long sentence does not underflow
        beams = {prefix: [part / scale for part in grown[prefix]] for prefix in kept}
    return list(next(iter(beams)))
