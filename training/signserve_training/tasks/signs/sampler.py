"""Training batches: sampled, augmented, and turned into features by the server's own code."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from signserve.keypoints.skeleton import mirror
from signserve.keypoints.track import Floats
from signserve.recognition.features.signs import features, right_handedness
from signserve_training.augment.non_signs import KINDS, NonSignSampler, gesture_windows
from signserve_training.augment.signer import SignerAugmentation
from signserve_training.data.lazy_signs import LazySigns
from signserve_training.data.sign_corpus import Corpus
from signserve_training.papers.transforms import apply_transforms
from signserve_training.recipe import Recipe
from signserve_training.tasks.batches import made_ahead
from signserve_training.tasks.signs.examples import training_examples


@dataclass(frozen=True)
class Memberships:
    """Sign `rows[n]` belongs to class `classes[n]` by `weights[n]`."""

    rows: Tensor
    classes: Tensor
    weights: Tensor

    def means(self, values: Tensor) -> Tensor:
        """(signs, width) to (classes, width)."""
        count = int(self.classes.max()) + 1
        sums = torch.zeros(count, values.shape[1]).index_add(0, self.classes, values[self.rows] * self.weights[:, None])
        return sums / torch.zeros(count).index_add(0, self.classes, self.weights)[:, None]


def class_count(corpus: Corpus, recipe: Recipe) -> int:
    """The signs, and then each kind of non-sign."""
    return len(corpus.classes) + len(KINDS) * bool(recipe.augmentation.non_signs)


def _mixed_up(batch: list[Tensor], alpha: float, rng: Generator) -> list[Tensor]:
    """Mixup (Zhang et al., 2018): each row with a smaller share of another, which is the same in every tensor."""
    drawn = rng.beta(alpha, alpha, len(batch[0]))
    shares = torch.from_numpy(np.minimum(drawn, 1 - drawn)).float()
    others = torch.from_numpy(rng.permutation(len(drawn)))
    return [x.lerp(x[others], shares.reshape(-1, *[1] * (x.ndim - 1))) for x in batch]


class Sampler:
    """Only ever holds the training split."""

    def __init__(self, corpus: Corpus, recipe: Recipe) -> None:
        self._recipe = recipe
        self._sign_classes = len(corpus.classes)
        self._classes = class_count(corpus, recipe)
        examples = training_examples(corpus, recipe)
        self.labels = [example.labels for example in examples]
        self.datasets = [example.dataset for example in examples]
        self.collections = [example.collection for example in examples]
        self.signs = LazySigns([example.read for example in examples])
        self._pictures = np.fromiter((sign.picture for sign in self.signs), (np.float32, (2, 2)))
        options = recipe.augmentation
        frames = recipe.features.frames
        self._vary = SignerAugmentation(self.signs, [own for own, *_ in self.labels], frames, options)
        recorded = corpus.non_sign_tracks("train") if options.non_signs else []
        self._non_signs = NonSignSampler(self.signs, gesture_windows(recorded), frames, options)
        weights = {source.name: source.weight for source in recipe.data.mix}
        self.weights = [weights.get(dataset, 1.0) for dataset in self.datasets]
        self._pools = []  # each data set's rows, and how many of them an epoch takes
        for dataset in dict.fromkeys(self.datasets):
            rows = np.flatnonzero(np.array(self.datasets) == dataset)
            self._pools.append((rows, max(round(self.weights[rows[0]] * len(rows)), 1)))
        self._epoch_size = sum(count for _, count in self._pools)
        self.size = min(recipe.training.batch, self._epoch_size)

    def __len__(self) -> int:
        return self._epoch_size // self.size

    def epoch(self, rng: Generator, shard: slice) -> Iterator[tuple[list[Tensor], Tensor]]:
        """Each batch has random numbers of its own, so it is the same whichever process makes it."""
        drawn = np.concatenate([np.resize(rng.permutation(rows), count) for rows, count in self._pools])
        batches = rng.permutation(drawn)[: len(self) * self.size].reshape(len(self), -1)
        makers = [partial(self._batch, *pair) for pair in zip(batches, rng.spawn(len(self)), strict=True)]
        return made_ahead(makers[shard], self._recipe.training.workers)

    def _batch(self, rows: NDArray[np.intp], rng: Generator) -> tuple[list[Tensor], Tensor]:
        streams = self.augmented(rows, rng)
        targets = self.targets(rows)
        if non_signs := round(self._recipe.augmentation.non_signs * self.size):
            more_streams, kinds = self.non_signs(non_signs, rng)
            streams = [torch.cat(pair) for pair in zip(streams, more_streams, strict=True)]
            targets = torch.cat([targets, F.one_hot(self._sign_classes + kinds, self._classes)])
        if alpha := self._recipe.augmentation.mixup:
            *streams, targets = _mixed_up([*streams, targets], alpha, rng)
        return streams, targets

    def augmented(self, rows: NDArray[np.intp], rng: Generator) -> list[Tensor]:
        options = self._recipe.augmentation
        pictures = self._pictures[rows]
        skeletons = (
            self._vary(rows, rng) if options.strength else self.signs.table(rows).evenly(self._recipe.features.frames)
        )
        if options.transforms:
            skeletons = apply_transforms(skeletons, pictures, options.transforms, rng)
        return self._features(skeletons, pictures, rng)

    def non_signs(self, count: int, rng: Generator) -> tuple[list[Tensor], Tensor]:
        """With each one's kind."""
        skeletons, kinds = self._non_signs(count, rng)
        return self._features(skeletons, rng.choice(self._pictures, count), rng), torch.tensor(kinds)

    def _features(self, skeletons: Floats, pictures: Floats, rng: Generator) -> list[Tensor]:
        settings = self._recipe.features
        if settings.either_hand:  # each way round as often as recognition will weigh it
            turned = rng.random(len(skeletons)) > right_handedness(skeletons)
            skeletons[turned] = mirror(skeletons[turned])
        streams = features(skeletons, pictures, settings)
        if noise := self._recipe.augmentation.noise:
            streams = [x + noise * rng.standard_normal(x.shape, np.float32) for x in streams]
        return [torch.from_numpy(x) for x in streams]

    def targets(self, rows: NDArray[np.intp]) -> Tensor:
        """(rows, classes). A recording that stands under several glosses is shared evenly among them."""
        targets = np.zeros((len(rows), self._classes), np.float32)
        for target, row in zip(targets, rows, strict=True):
            target[self.labels[row]] = 1 / len(self.labels[row])
        return torch.from_numpy(targets)

    def memberships(self) -> Memberships:
        listed = [(row, label, 1 / len(labels)) for row, labels in enumerate(self.labels) for label in labels]
        rows, classes, weights = zip(*listed, strict=True)
        return Memberships(torch.tensor(rows), torch.tensor(classes), torch.tensor(weights))
