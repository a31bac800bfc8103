"""Fits, in closed form, how a trained Siformer's votes become answers.

With a handful of clips a sign, the mean of their embeddings is a better classifier than the weights that
training found, the more so after the directions in which one sign's clips differ are shrunk (linear
discriminant analysis). It also makes a taught sign the same kind of thing as a trained one.
"""

import math
from collections.abc import Iterable
from functools import reduce

import torch
from torch import Tensor
from torch.nn import functional as F

from signserve_models.siformer.model import Siformer
from signserve_training.tasks.signs.sampler import Memberships

_SHRINKAGE = 0.3
_RIDGE = 0.02
_BATCH = 1024


def side_by_side(votes: Tensor) -> Tensor:
    """(votes, signs, vote) to (signs, votes × vote)."""
    return votes.transpose(0, 1).flatten(1)


def _gram(batches: Iterable[Tensor]) -> Tensor:
    return reduce(torch.add, (rows.T @ rows for rows in batches))


def discriminant(summaries: Tensor, members: Memberships, width: int) -> Tensor:
    """The (summary, width) projection that evens out variation within classes and keeps most of that between."""
    means = members.means(summaries)
    within = (
        (summaries[members.rows[n]] - means[members.classes[n]]) * members.weights[n, None].sqrt()
        for n in torch.arange(len(members.rows)).split(_BATCH)
    )
    spread, axes = torch.linalg.eigh(_gram(within) / len(summaries))
    whiten = axes / (spread.clamp(min=0) + _SHRINKAGE * spread.mean() + 1e-6).sqrt()
    whitened = (means - summaries.mean(0)) @ whiten
    kept = torch.linalg.eigh(whitened.T @ whitened)[1][:, -width:]
    return F.pad(whiten @ kept, (0, width - kept.shape[1])) / math.sqrt(width)


@torch.no_grad()
def fit_readouts(model: Siformer, votes: Tensor, varied_votes: Tensor, members: Memberships) -> None:
    """The last readout is the discriminant. Each earlier one predicts it from the votes so far, by ridge
    regression over the training signs and augmented copies of them: the whole model, distilled."""
    summaries = side_by_side(votes)
    centre = summaries.mean(0)
    whole = discriminant(summaries, members, model.config.embedding)
    gram = _gram(side_by_side(some) - centre for each in (votes, varied_votes) for some in each.split(_BATCH, 1))
    for readout in model.readouts.children():
        width = readout.get_parameter("weight").shape[1]
        weight = whole
        if width < len(whole):
            ridge = _RIDGE * gram.diagonal().mean() * torch.eye(width)
            weight = torch.linalg.solve(gram[:width, :width] + ridge, gram[:width] @ whole)
        readout.load_state_dict({"weight": weight.T, "bias": -centre[:width] @ weight})


def embed(model: Siformer, votes: Tensor) -> Tensor:
    """(signs, embedding), each of unit length."""
    return F.normalize(model.readouts[-1](side_by_side(votes)), dim=-1)
