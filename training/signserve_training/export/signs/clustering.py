"""Clusters of unit vectors."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

_K_MEANS_ROUNDS = 15


def spherical_k_means(points: Tensor, count: int) -> Tensor:
    """The centres of `count` clusters of unit vectors that are in no order."""
    centres = points[torch.linspace(0, len(points) - 1, count).long()]
    for _ in range(_K_MEANS_ROUNDS):
        centres = F.normalize((1e-6 * centres).index_add(0, (points @ centres.T).argmax(1), points))
    return centres


def average_linkage(points: Tensor, min_cosine: float) -> list[list[int]]:
    """Joins clusters, the nearest first, while the mean cosine between their points is at least `min_cosine`."""
    if min_cosine <= -1:
        return [list(range(len(points)))]
    clusters = [[n] for n in range(len(points))]
    cosines = (points @ points.T).fill_diagonal_(-math.inf)
    while cosines.max() >= min_cosine:
        kept, gone = divmod(int(cosines.argmax()), len(points))
        weight = len(clusters[gone]) / (len(clusters[kept]) + len(clusters[gone]))
        cosines[kept] = cosines[:, kept] = (1 - weight) * cosines[kept] + weight * cosines[gone]
        cosines[gone] = cosines[:, gone] = -math.inf
        clusters[kept] += clusters[gone]
        clusters[gone] = []
    return [cluster for cluster in clusters if cluster]
