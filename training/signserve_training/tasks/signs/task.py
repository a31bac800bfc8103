"""How a Siformer is trained: its loss and validation."""

from collections.abc import Iterable, Iterator
from statistics import fmean

import torch
from numpy.random import Generator
from torch import Tensor, nn

from signserve.errors import SignserveError
from signserve.keypoints.sign import Sign, SignTable
from signserve.recognition.features.signs import views
from signserve_models.siformer.model import Siformer
from signserve_training.data.lazy_signs import in_batches
from signserve_training.data.sign_corpus import Corpus
from signserve_training.recipe import Recipe
from signserve_training.tasks.signs.phonology import PhonologyLoss
from signserve_training.tasks.signs.sampler import Sampler, class_count
from signserve_training.tasks.task import Task


def classification_loss(logits: Tensor, targets: Tensor, recipe: Recipe) -> Tensor:
    """Cross-entropy over (votes, batch, classes), with the right classes held back by the margin."""
    options = recipe.training
    logits = logits if options.train_exits else logits[-1:]
    log_probs = (logits - recipe.model.scale * options.margin * (targets > 0)).log_softmax(-1)
    smoothed = targets * (1 - options.label_smoothing) + options.label_smoothing / targets.shape[1]
    return -(log_probs * smoothed).sum(-1).mean()


class SignTask(Task):
    model: Siformer
    recipe: Recipe

    def __init__(self, corpus: Corpus, recipe: Recipe) -> None:
        self.corpus = corpus
        self.recipe = recipe
        torch.manual_seed(recipe.seed)
        inputs = [x.shape[-1] for x in views(SignTable([corpus.samples[0].sign]), recipe.features).streams]
        self._classes = class_count(corpus, recipe)
        self._phonology = PhonologyLoss(corpus, self._classes)
        try:
            self.model = Siformer(inputs, recipe.features.frames, self._classes + self._phonology.size, recipe.model)
        except ValueError as error:
            raise SignserveError("bad_recipe", f"In the recipe's [model], {error}.") from error
        self._sampler = Sampler(corpus, recipe)
        self.steps = len(self._sampler)
        # A few signs' batch statistics would upset what was learnt from thousands.
        self.freeze_statistics_after = 0.0 if recipe.training.start_from else 1.0

    def losses(self, network: nn.Module, rng: Generator, shard: slice) -> Iterator[tuple[Tensor, float | None]]:
        device = next(self.model.parameters()).device
        for streams, targets in self._sampler.epoch(rng, shard):
            logits, features = network([x.to(device) for x in streams]).tensor_split([self._classes], -1)
            targets = targets.to(device)
            right = targets.gather(1, logits[-1].argmax(1, keepdim=True)) > 0
            loss = classification_loss(logits, targets, self.recipe)
            if self._phonology.size:
                loss = loss + self.recipe.training.phonology_weight * self._phonology(features, targets.argmax(1))
            yield loss, right.float().mean().item()

    @torch.no_grad()
    def validate(self) -> dict[str, float]:
        """By the classifiers under training. The bundle, with its fitted readout, does better."""
        samples = self.corpus.split("val")
        best = []
        for votes in map(self.votes, in_batches(sample.sign for sample in samples)):
            logits = self.model.classifier(votes.to(next(self.model.parameters()).device))[..., : self._classes]
            best += (logits.mean(0) if self.recipe.model.classifier == "cosine" else logits[-1]).argmax(1).tolist()
        words = list(self.corpus.classes.values())
        hits = [n < len(words) and sample.clip.gloss in words[n] for n, sample in zip(best, samples, strict=True)]
        return {"val_top1": fmean(hits)} if hits else {}

    @torch.no_grad()
    def votes(self, signs: Iterable[Sign]) -> Tensor:
        """(layers + 1, signs, vote) on the CPU, with the signs seen as the server sees them."""
        device = next(self.model.eval().parameters()).device
        found = []
        for batch in (views(SignTable(some), self.recipe.features) for some in in_batches(signs)):
            votes = self.model.votes([torch.from_numpy(x).to(device) for x in batch.streams])
            found.append(torch.from_numpy(batch.weights) @ votes.float().cpu())
        return torch.cat(found, 1)
