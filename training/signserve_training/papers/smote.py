"""SMOTE (Chawla et al., 2002): new training signs on the line between a sign and a near one of its class."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from signserve.keypoints.sign import Sign
from signserve_training.data.lazy_signs import LazySigns

_NEIGHBOURS = 5
_FRAMES = 48


def smote(signs: LazySigns, classes: Sequence[int], rng: Generator) -> Iterator[tuple[Sign, int]]:
    """The signs that bring every class to the size of the largest, each with the number of the one it came from."""
    labels = np.array(classes)
    largest = np.bincount(labels).max()
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        table = signs.table(members)
        skeletons = table.evenly(_FRAMES)
        flat = np.nan_to_num(skeletons).reshape(len(members), -1)
        for one in rng.integers(len(members), size=largest - len(members)).tolist():
            nearest = np.argsort(np.linalg.norm(flat - flat[one], axis=1))[1 : _NEIGHBOURS + 1]
            other = rng.choice(nearest) if len(nearest) else one
            share = rng.random()
            # Where the neighbour lacks a hand there is nothing to move toward.
            between = skeletons[one] + share * np.nan_to_num(skeletons[other] - skeletons[one])
            yield Sign(between, table.pictures[one], 0, 0), int(members[one])
