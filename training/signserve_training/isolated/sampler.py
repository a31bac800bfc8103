"""Training batches: sampled, augmented, and turned into features by the server's own code."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from signserve.keypoints.features import features, right_handedness
from signserve.keypoints.sign import SignTable
from signserve.keypoints.skeleton import mirror
from signserve_training.core.recipe import Recipe
from signserve_training.isolated.augmentation.paper import apply_transforms
from signserve_training.isolated.augmentation.signer import SignerAugmentation
from signserve_training.isolated.augmentation.smote import smote
from signserve_training.isolated.corpus import Corpus
from signserve_training.isolated.readout import Memberships


class Sampler:
    """Only ever holds the training split."""

    def __init__(self, corpus: Corpus, recipe: Recipe) -> None:
        self._recipe = recipe
        self._classes = len(corpus.classes)
        self.signs = [sample.sign for sample in corpus.split("train")]
        self._labels = corpus.labels()
        if recipe.augmentation.smote:
            for sign, origin in smote(
                self.signs, [own for own, *_ in self._labels], np.random.default_rng(recipe.seed)
            ):
                self.signs.append(sign)
                self._labels.append(self._labels[origin])
        self._table = SignTable(self.signs)
        options = recipe.augmentation
        self._vary = SignerAugmentation(self._table, recipe.features.frames, options.strength, options.seated)
        self.size = min(recipe.training.batch, len(self.signs))

    def __len__(self) -> int:
        return len(self.signs) // self.size

    def epoch(self, rng: Generator, shard: slice) -> Iterator[tuple[list[Tensor], Tensor]]:
        for rows in rng.permutation(len(self.signs))[: len(self) * self.size].reshape(len(self), -1)[shard]:
            yield self.augmented(rows, rng), self.targets(rows)

    def augmented(self, rows: NDArray[np.intp], rng: Generator) -> list[Tensor]:
        options = self._recipe.augmentation
        settings = self._recipe.features
        pictures = self._table.pictures[rows]
        skeletons = self._vary(rows, rng) if options.strength else self._table.evenly(settings.frames, rows)
        if options.transforms:
            skeletons = apply_transforms(skeletons, pictures, options.transforms, rng)
        if settings.either_hand:  # each way round as often as recognition will weigh it
            turned = rng.random(len(rows)) > right_handedness(skeletons)
            skeletons[turned] = mirror(skeletons[turned])
        streams = features(skeletons, pictures, settings)
        if options.noise:
            streams = [x + options.noise * rng.standard_normal(x.shape, np.float32) for x in streams]
        return [torch.from_numpy(x) for x in streams]

    def targets(self, rows: NDArray[np.intp]) -> Tensor:
        """(rows, classes). A recording that stands under several glosses is shared evenly among them."""
        targets = np.zeros((len(rows), self._classes), np.float32)
        for target, row in zip(targets, rows, strict=True):
            target[self._labels[row]] = 1 / len(self._labels[row])
        return torch.from_numpy(targets)

    def memberships(self) -> Memberships:
        listed = [(row, label, 1 / len(labels)) for row, labels in enumerate(self._labels) for label in labels]
        rows, classes, weights = zip(*listed, strict=True)
        return Memberships(torch.tensor(rows), torch.tensor(classes), torch.tensor(weights))
