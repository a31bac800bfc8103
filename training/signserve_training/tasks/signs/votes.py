"""A torch Siformer's votes on signs, seen as the server sees them."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor

from signserve.bundles.manifest import FeatureSettings
from signserve.keypoints.sign import Sign, SignTable
from signserve.recognition.features.signs import views
from signserve_models.siformer import Siformer
from signserve_training.data.lazy_signs import in_batches


@torch.no_grad()
def votes_by_batch(model: Siformer, signs: Iterable[Sign], settings: FeatureSettings) -> Iterator[Tensor]:
    """(layers + 1, signs, vote), on the CPU."""
    model.eval()
    device = next(model.parameters()).device
    for some in in_batches(signs):
        batch = views(SignTable(some), settings)
        votes = model.votes([torch.from_numpy(x).to(device) for x in batch.streams])
        yield torch.from_numpy(batch.weights) @ votes.float().cpu()


def votes_on(model: Siformer, signs: Iterable[Sign], settings: FeatureSettings) -> Tensor:
    return torch.cat(list(votes_by_batch(model, signs, settings)), 1)
