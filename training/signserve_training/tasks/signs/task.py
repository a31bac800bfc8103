"""How a Siformer is trained: its optimisers, schedule, loss and validation."""

from collections.abc import Iterator, Sequence
from statistics import fmean

import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.optim import Optimizer

from signserve_models.siformer import Siformer
from signserve_training.data.sign_corpus import Corpus
from signserve_training.recipe import Recipe, Training
from signserve_training.run.checkpoint import Epoch
from signserve_training.tasks.muon import Muon
from signserve_training.tasks.schedule import rate_factor
from signserve_training.tasks.signs.sampler import Sampler
from signserve_training.tasks.signs.votes import votes_by_batch


def make_optimisers(model: Siformer, options: Training) -> list[Optimizer]:
    rate = options.learning_rate
    decay = options.weight_decay
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    if options.optimiser == "adamw":
        return [torch.optim.AdamW(trained, rate, weight_decay=decay, fused=True)]
    hidden = [module.weight for module in model.parts.modules() if isinstance(module, nn.Linear)]
    rest = [parameter for parameter in trained if all(parameter is not matrix for matrix in hidden)]
    groups = [
        {"params": [parameter for parameter in rest if parameter.ndim > 1], "weight_decay": decay},
        {"params": [parameter for parameter in rest if parameter.ndim <= 1], "weight_decay": 0.0},
    ]
    return [Muon(hidden, rate, decay), torch.optim.AdamW(groups, rate, betas=(0.9, 0.98), fused=True)]


def classification_loss(logits: Tensor, targets: Tensor, recipe: Recipe) -> Tensor:
    """Cross-entropy over (votes, batch, classes), with the right classes held back by the margin."""
    options = recipe.training
    logits = logits if options.train_exits else logits[-1:]
    log_probs = (logits - recipe.model.scale * options.margin * (targets > 0)).log_softmax(-1)
    smoothed = targets * (1 - options.label_smoothing) + options.label_smoothing / targets.shape[1]
    return -(log_probs * smoothed).sum(-1).mean()


class IsolatedTask:
    def __init__(self, model: Siformer, corpus: Corpus, sampler: Sampler, recipe: Recipe) -> None:
        self.model = model
        self._corpus = corpus
        self._sampler = sampler
        self._recipe = recipe
        self.steps = len(sampler)
        # A few signs' batch statistics would upset what was learnt from thousands.
        self.freeze_statistics_after = 0.0 if recipe.training.start_from else 1.0

    def optimisers(self) -> list[Optimizer]:
        return make_optimisers(self.model, self._recipe.training)

    def lr_factor(self, done: float, history: Sequence[Epoch]) -> float:
        options = self._recipe.training
        return rate_factor(options.schedule, done, options.epochs * self.steps)

    def losses(self, network: nn.Module, rng: Generator, shard: slice) -> Iterator[tuple[Tensor, float | None]]:
        device = next(self.model.parameters()).device
        for streams, targets in self._sampler.epoch(rng, shard):
            logits = network([x.to(device) for x in streams])
            targets = targets.to(device)
            right = targets.gather(1, logits[-1].argmax(1, keepdim=True)) > 0
            yield classification_loss(logits, targets, self._recipe), right.float().mean().item()

    def validate(self) -> dict[str, float]:
        return {"val_top1": _val_top1(self.model, self._corpus, self._recipe)} if self._corpus.split("val") else {}


@torch.no_grad()
def _val_top1(model: Siformer, corpus: Corpus, recipe: Recipe) -> float:
    """By the classifiers under training. The bundle, with its fitted readout, does better."""
    samples = corpus.split("val")
    best = []
    for votes in votes_by_batch(model, (sample.sign for sample in samples), recipe.features):
        logits = model.classifier(votes.to(next(model.parameters()).device))
        best += (logits.mean(0) if recipe.model.classifier == "cosine" else logits[-1]).argmax(1).tolist()
    words = list(corpus.classes.values())
    return fmean(n < len(words) and sample.clip.gloss in words[n] for n, sample in zip(best, samples, strict=True))
