"""A vocabulary as one model sees it at one moment, with all that it extends."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from signserve import schemas
from signserve.errors import SignserveError
from signserve.recognition.model import Model
from signserve.recognition.scorer import EmbeddedExample
from signserve.schemas import Notice, Problem
from signserve.vocabulary.glosses import GlossIndex
from signserve.vocabulary.layers import HeldLayer, Layer, LayerLoader

_MIN_LIKENESS = 0.35  # the cosine to the nearest other example of its sign
_MAX_COMPARED = 100
_ODD = Notice(code="unlike_others", message="This example is unlike the sign's others.")
# It names none, since a token may not know of them.
_BROKEN_LINK = Problem(
    code="bad_extends", message="A vocabulary that this one builds on is missing or damaged, so its signs are left out."
)
_UNREADABLE = ("unknown_vocabulary", "damaged_vocabulary", "unknown_version")


class ExampleKey(NamedTuple):
    """`vocabulary` is the one that stores it."""

    vocabulary: str
    id: str


@dataclass(frozen=True)
class Snapshot:
    """Immutable. `chosen` has the model's own glosses, and like `examples` it includes what is inherited.

    `layers` are those that it was made from, its own last. It `is_whole` unless one of them could not be read.
    """

    description: schemas.Vocabulary
    scorer_or_error: Any
    chosen: Sequence[str] = ()
    examples: Mapping[ExampleKey, EmbeddedExample] = field(default_factory=dict)
    layers: Sequence[HeldLayer] = ()
    is_whole: bool = True

    @cached_property
    def glosses(self) -> list[str]:
        """The model's own, and then the taught ones."""
        return list(dict.fromkeys([*self.chosen, *(each.gloss for each in self.examples.values())]))

    @property
    def scorer(self) -> Any:
        """Raises `empty_vocabulary` if there is none."""
        if isinstance(self.scorer_or_error, SignserveError):
            raise SignserveError(*self.scorer_or_error.args)
        return self.scorer_or_error

    def depends_on(self, name: str) -> bool:
        return not self.is_whole or any(held.layer.name == name for held in self.layers)


@dataclass
class _Lineage:
    """What a vocabulary is made of. Each layer comes after those that it extends."""

    layers: list[HeldLayer] = field(default_factory=list)
    shipped: list[str] = field(default_factory=list)
    seen: set[str] = field(default_factory=set)
    is_whole: bool = True


@dataclass(frozen=True)
class SnapshotBuilder:
    """`shipped` gives a model's glosses for a name, or None if that vocabulary is a stored one."""

    loader: LayerLoader
    shipped: Callable[[Model[Any], str], Sequence[str] | None]

    def build(self, model: Model[Any], name: str, before: Snapshot | None, since_s: float) -> Snapshot:
        """With every change that was made before `since_s`. It is `before` if there was none."""
        lineage = _Lineage(seen={name})
        self._gather(model, self.loader.load(model, name, since_s), since_s, lineage)
        if before and before.layers == lineage.layers and before.is_whole == lineage.is_whole:
            return before
        return _composed(model, lineage)

    def _gather(self, model: Model[Any], held: HeldLayer, since_s: float, lineage: _Lineage) -> None:
        for name in held.layer.listing.head.extends:
            if name in lineage.seen:
                continue
            lineage.seen.add(name)
            try:
                if (glosses := self.shipped(model, name)) is None:
                    self._gather(model, self.loader.load(model, name, since_s), since_s, lineage)
                else:
                    lineage.shipped += glosses
            except SignserveError as error:
                if error.code not in _UNREADABLE:
                    raise
                lineage.is_whole = False
        lineage.layers.append(held)


def _composed(model: Model[Any], lineage: _Lineage) -> Snapshot:
    *inherited, own = layers = [held.layer for held in lineage.layers]
    head = own.listing.head
    inherited_glosses = [*lineage.shipped, *(gloss for layer in inherited for gloss in layer.listing.head.glosses)]
    chosen = list(dict.fromkeys([*inherited_glosses, *head.glosses]))
    known = set(model.manifest.glosses)
    examples = _examples(layers, GlossIndex(gloss for gloss in chosen if gloss in known))
    mine = {key.id: example for key, example in examples.items() if key.vocabulary == own.name}
    inherited_glosses += [example.gloss for key, example in examples.items() if key.vocabulary != own.name]

    problems = [*own.problems, *[_BROKEN_LINK] * (not lineage.is_whole)]
    if examples and not model.can_be_taught:
        problems.append(Problem(**model.cannot_teach().body()["error"]))
    lacking = (gloss for gloss in head.glosses if gloss not in known)
    problems += [Problem(code="unknown_gloss", message=f"This model has no sign {gloss!r}.") for gloss in lacking]
    odd = _odd_ones_out(mine) if model.can_be_taught else set()
    description = schemas.Vocabulary(
        name=own.name,
        read_only=False,
        glosses=list(head.glosses),
        extends=list(head.extends),
        inherited=list(dict.fromkeys(inherited_glosses)),
        examples=[
            schemas.ExampleSummary(id=key, gloss=example.gloss, warnings=[_ODD] if key in odd else [])
            for key, example in mine.items()
        ],
        problems=problems,
    )
    try:
        scorer = model.scorer(chosen, list(examples.values()) if model.can_be_taught else [])
    except SignserveError as error:
        scorer = error.with_traceback(None)
    return Snapshot(description, scorer, chosen, examples, lineage.layers, lineage.is_whole)


def _examples(layers: Sequence[Layer], index: GlossIndex) -> dict[ExampleKey, EmbeddedExample]:
    """Each has its gloss as the vocabulary first writes it, so that `Family` is no rival of `family`.

    An import keeps its ids, so two layers may hold the same example. It counts once, for the later.
    """
    found = {}
    for layer in layers:
        for example_id, key in layer.listing.examples.items():
            if example := layer.examples.get(key):
                gloss = index.setdefault(example.gloss)
                example = example if gloss == example.gloss else replace(example, gloss=gloss)
                found[example_id] = ExampleKey(layer.name, example_id), example
    return dict(found.values())


def _odd_ones_out(examples: Mapping[str, EmbeddedExample]) -> set[str]:
    by_gloss = defaultdict(list)
    for key, example in examples.items():
        by_gloss[example.gloss].append(key)
    odd = set()
    for keys in (keys for keys in by_gloss.values() if len(keys) > 1):
        embeddings = np.array([examples[key].embedding for key in keys])
        cosines = embeddings @ embeddings[:_MAX_COMPARED].T
        np.fill_diagonal(cosines, -1)
        odd |= {keys[number] for number in np.flatnonzero(cosines.max(1) < _MIN_LIKENESS)}
    return odd
