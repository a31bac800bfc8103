"""A torch Siformer's votes on signs, seen as the server sees them."""

from collections.abc import Sequence

import torch
from torch import Tensor

from signserve.keypoints.features import FeatureSettings, views
from signserve.keypoints.sign import Sign, SignTable
from signserve_models.siformer import Siformer

_BATCH = 128


@torch.no_grad()
def votes_on(model: Siformer, signs: Sequence[Sign], settings: FeatureSettings) -> Tensor:
    """(layers + 1, signs, vote), on the CPU."""
    model.eval()
    device = next(model.parameters()).device
    found = []
    for start in range(0, len(signs), _BATCH):
        batch = views(SignTable(signs[start : start + _BATCH]), settings)
        votes = model.votes([torch.from_numpy(x).to(device) for x in batch.streams])
        found.append(torch.from_numpy(batch.weights) @ votes.float().cpu())
    return torch.cat(found, 1)
