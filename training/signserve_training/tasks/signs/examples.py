"""All the signs that a Siformer learns from: the corpus's training clips, and those that are made from them."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from signserve.keypoints.sign import NoSignError, Sign
from signserve_training.augment.bodies import on_a_body, pointing_sign
from signserve_training.data.lazy_signs import LazySigns
from signserve_training.data.sign_corpus import Corpus
from signserve_training.data.spool import Spool
from signserve_training.grouping import grouped
from signserve_training.papers.smote import smote
from signserve_training.recipe import Recipe

_POINTING = "made-up pointing"  # in place of a data set's name
_MAX_HOSTS = 12


@dataclass(frozen=True, slots=True)
class Example:
    """`labels` are its classes, its own first. Each `collection` gets centres of its own."""

    read: Callable[[], Sign]
    labels: list[int]
    dataset: str
    collection: str


def training_examples(corpus: Corpus, recipe: Recipe) -> list[Example]:
    rng = np.random.default_rng(recipe.seed)
    spool = Spool()
    examples = [
        Example(sample.read_sign, labels, sample.clip.dataset, sample.clip.collection)
        for sample, labels in zip(corpus.split("train"), corpus.labels(), strict=True)
    ]
    examples += list(_given_bodies(corpus, examples, spool))
    examples += list(_pointing(corpus, recipe, examples, spool, rng))
    if recipe.augmentation.smote:
        made = smote(LazySigns([each.read for each in examples]), [each.labels[0] for each in examples], rng)
        examples += [replace(examples[origin], read=spool.keep(sign)) for sign, origin in made]
    return examples


def _given_bodies(corpus: Corpus, examples: list[Example], spool: Spool) -> Iterator[Example]:
    hosts = grouped(examples, lambda example: example.labels[0])
    number = {sign: n for n, sign in enumerate(corpus.classes)}
    for clip, track in corpus.bodiless:
        label = number[corpus.sign_of(clip)]
        with suppress(NoSignError):
            sign = on_a_body(track, [host.read() for host in hosts[label][:_MAX_HOSTS]])
            yield Example(spool.keep(sign), [label], clip.dataset, clip.collection)


def _pointing(
    corpus: Corpus, recipe: Recipe, examples: list[Example], spool: Spool, rng: Generator
) -> Iterator[Example]:
    for target in recipe.augmentation.pointing:
        label, *lending = map(corpus.class_of, (target.gloss, *target.hands))
        lenders = [example for example in examples if example.labels[0] in lending]
        if label is None or not lenders:  # the recipe may leave the sign out
            continue
        for _ in range(target.count):
            lender, host = (some[rng.integers(len(some))].read() for some in (lenders, examples))
            with suppress(NoSignError):
                yield Example(spool.keep(pointing_sign(lender, host, target, rng)), [label], _POINTING, _POINTING)
