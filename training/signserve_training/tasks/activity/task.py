"""How a tagger is trained: its batches, loss and validation."""

import math
from collections.abc import Iterator
from statistics import fmean

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from signserve.keypoints.track import Floats
from signserve.recognition.features.frames import frame_features
from signserve.recognition.tagger import Tag
from signserve_models.vlt.model import Vlt
from signserve_training.augment.scenes import Scenes
from signserve_training.data.activity_corpus import ActivityData
from signserve_training.recipe import TaggerRecipe
from signserve_training.tasks.activity.shares import tag_shares
from signserve_training.tasks.task import Task

_WINDOW_SECONDS = 2.0  # of the attention's Gaussian bias
_LABEL_SMOOTHING = 0.02


def _logits(model: nn.Module, skeletons: Floats) -> Tensor:
    """(scenes, frames, 52, 2) to (scenes, frames, tags)."""
    features = torch.from_numpy(frame_features(skeletons)).flatten(0, 1).to(next(model.parameters()).device)
    logits: Tensor = model(features, torch.full((len(skeletons),), skeletons.shape[1])).exits[-1]
    return logits.float()


class ActivityTask(Task):
    model: Vlt
    recipe: TaggerRecipe

    def __init__(self, corpus: ActivityData, recipe: TaggerRecipe) -> None:
        self.corpus = corpus
        self.recipe = recipe
        torch.manual_seed(recipe.seed)
        self.example = torch.from_numpy(frame_features(np.zeros((3, 52, 2), np.float32))).contiguous()
        self.model = Vlt(len(Tag), _WINDOW_SECONDS * recipe.data.fps, recipe.model, self.example.shape[-1])
        self.steps = max(recipe.data.scenes // recipe.training.batch, 1)
        self._scenes = Scenes(corpus, recipe.data)

    def losses(self, network: nn.Module, rng: Generator, shard: slice) -> Iterator[tuple[Tensor, float | None]]:
        for own in rng.spawn(self.steps)[shard]:
            skeletons, allowed = self._scenes(self.recipe.training.batch, own)
            log_probs = _logits(network, skeletons).log_softmax(-1)
            right = log_probs.masked_fill(~torch.from_numpy(allowed).to(log_probs.device), -math.inf).logsumexp(-1)
            yield -right.mean() - _LABEL_SMOOTHING * log_probs.mean(), None

    @torch.no_grad()
    def validate(self) -> dict[str, float]:
        """Each folder's recordings of each kind count once."""
        model = self.model.eval()
        rows = tag_shares(self.corpus, "val", self.recipe.data.fps, lambda each: _logits(model, each[None])[0].cpu())
        return {"val_top1": fmean(row["right"] for row in rows.values())} if rows else {}
