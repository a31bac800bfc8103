"""Fits a bundle's classes: a centre for each way to make each sign, and centres for what is no sign."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as F

from signserve_models.siformer.model import Siformer
from signserve_training.export.onnx_files import round_to_half
from signserve_training.export.signs.clustering import average_linkage, spherical_k_means
from signserve_training.export.signs.readout import embed, fit_readouts
from signserve_training.recipe import Readout, Recipe
from signserve_training.tasks.signs.base import Base
from signserve_training.tasks.signs.sampler import Sampler
from signserve_training.tasks.signs.task import SignTask

_BATCH = 256
_NON_SIGN_BATCHES = 12
_NON_SIGN_CENTRES = 24
_TUNING_COPIES = 6  # of each clip: itself, and augmented ones. Each is seen once; more passes overfit rare signs.
_TUNING_SCALE = 12  # of the logits; soft, so that clips that are already right count too
_TUNING_BATCH = 1024
# Both steady a centre that has few clips.
_AUGMENTED_WEIGHT = 0.5  # of a clip's augmented copy, against the clip
_WHOLE_SIGN_WEIGHT = 0.3  # of the sign's mean, against that of one way to make it


@dataclass(frozen=True)
class Centres:
    """`vectors` is (classes, embedding), and `signs` has each one's class in training, or None for one to decline."""

    vectors: Tensor
    signs: list[int | None]
    non_signs: int  # how many of them, the last, are no sign at all


@torch.no_grad()
def fit_centres(task: SignTask, sampler: Sampler, recipe: Recipe, base: Base | None, *, refit: bool) -> Centres:
    """A `base`'s classes are kept, to be declined, but for any like the new ones."""
    rng = np.random.default_rng(recipe.seed)
    model, votes = task.model, task.votes(sampler.signs)
    varied = _augmented_votes(model, sampler, rng)
    if refit:
        fit_readouts(model, votes, varied, sampler.memberships())
        round_to_half(model)
    copies = [embed(model, votes), embed(model, varied)]
    own, signs = _sign_centres(copies[0], copies[1], sampler, recipe.readout.split_below)
    if recipe.readout.tuning_rate:
        copies += [embed(model, _augmented_votes(model, sampler, rng)) for _ in range(_TUNING_COPIES - len(copies))]
        own = _tuned(own, signs, torch.stack(copies), sampler, recipe.readout, rng)
    other_signs = non_signs = own[:0]
    if base:
        parts = base.centres.tensor_split([len(base.centres) - base.non_sign_classes])
        other_signs, non_signs = (part[(part @ own.T).amax(1) < recipe.teaching.same_sign] for part in parts)
    if recipe.augmentation.non_signs:
        drawn = torch.cat([model.votes(sampler.non_signs(_BATCH, rng)[0]) for _ in range(_NON_SIGN_BATCHES)], 1)
        non_signs = torch.cat([non_signs, spherical_k_means(embed(model, drawn), _NON_SIGN_CENTRES)])
    declined = [None] * (len(other_signs) + len(non_signs))
    return Centres(torch.cat([own, other_signs, non_signs]), [*signs, *declined], len(non_signs))


def _sign_centres(
    embeddings: Tensor, augmented: Tensor, sampler: Sampler, split_below: float
) -> tuple[Tensor, list[int]]:
    """The centres, and each one's sign. Data sets are kept apart, so that a large one does not drown a small one."""
    means = F.normalize(sampler.memberships().means(embeddings), dim=-1)
    # A recording that stands under several signs goes to the nearest, or it would split its own confidence.
    nearest = [
        labels[int((means[labels] @ row).argmax())] for labels, row in zip(sampler.labels, embeddings, strict=True)
    ]
    taken = set(nearest)
    groups = defaultdict(list)
    for row, labels in enumerate(sampler.labels):
        for label in (label for label in labels if label == nearest[row] or label not in taken):
            groups[label, sampler.collections[row]].append(row)
    points = embeddings + _AUGMENTED_WEIGHT * augmented
    centres = []
    signs = []
    for (label, _), rows in sorted(groups.items()):
        whole = F.normalize(points[rows].mean(0), dim=0)
        for cluster in average_linkage(embeddings[rows], split_below):
            centres.append(F.normalize(points[rows][cluster].mean(0), dim=0) + _WHOLE_SIGN_WEIGHT * whole)
            signs.append(label)
    return F.normalize(torch.stack(centres), dim=-1), signs


def _augmented_votes(model: Siformer, sampler: Sampler, rng: Generator) -> Tensor:
    batches = np.array_split(np.arange(len(sampler.signs)), len(sampler.signs) // _BATCH + 1)
    return torch.cat([model.votes(sampler.augmented(rows, rng)) for rows in batches], 1)


@torch.enable_grad()
def _tuned(
    centres: Tensor, signs: list[int], copies: Tensor, sampler: Sampler, options: Readout, rng: Generator
) -> Tensor:
    """A little gradient descent on the cross-entropy of `copies`, which is (copies, clips, embedding).

    A mean stands for the few people who made its clips. This moves it toward how others would make them.
    """
    centres = centres.clone().requires_grad_()
    optimiser = torch.optim.Adam([centres], options.tuning_rate)
    own_signs = torch.tensor([own for own, *_ in sampler.labels])
    # Or a sign with many clips would take the room of its neighbours.
    weights = torch.tensor(sampler.weights) / own_signs.bincount()[own_signs] ** options.balance
    points = copies.flatten(0, 1)
    for batch in np.array_split(rng.permutation(len(points)), len(points) // _TUNING_BATCH + 1):
        rows = batch % len(weights)
        logits = _TUNING_SCALE * points[batch] @ F.normalize(centres, dim=-1).T
        own = logits.masked_fill(sampler.targets(rows)[:, signs] == 0, -math.inf)
        optimiser.zero_grad()
        (weights[rows] * (logits.logsumexp(1) - own.logsumexp(1))).mean().backward()
        optimiser.step()
    return F.normalize(centres.detach(), dim=-1)
