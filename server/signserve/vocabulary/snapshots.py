"""A vocabulary as one model sees it at one moment, and how that is built from the stored one."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from signserve import schemas
from signserve.errors import SignserveError
from signserve.keypoints.sign import find_sign
from signserve.recognition.model import Model
from signserve.recognition.scorer import EmbeddedExample
from signserve.runtime.steps import Steps
from signserve.schemas import Notice, Problem
from signserve.vocabulary.embedding_cache import EmbeddingCache, Embeddings
from signserve.vocabulary.store import Listing, VocabularyStore

_BATCH_SIZE = 32
_MIN_LIKENESS = 0.35  # the cosine to the nearest other example of its sign
_MAX_COMPARED = 100
_ODD = Notice(code="unlike_others", message="This example is unlike the sign's others.")


@dataclass(frozen=True)
class Snapshot:
    """Immutable. `examples` are by their keys in `listing`, and `stamp` is the store's when that was read."""

    description: schemas.Vocabulary
    scorer_or_error: Any
    examples: Mapping[str, EmbeddedExample] = field(default_factory=dict)
    listing: Listing | None = None
    stamp: tuple[int, ...] | None = None

    @property
    def glosses(self) -> list[str]:
        """The model's own, and then the taught ones."""
        return list(dict.fromkeys([*self.description.glosses, *(each.gloss for each in self.examples.values())]))

    @property
    def scorer(self) -> Any:
        """Raises `empty_vocabulary` if there is none."""
        if isinstance(self.scorer_or_error, SignserveError):
            raise SignserveError(*self.scorer_or_error.args)
        return self.scorer_or_error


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


@dataclass(frozen=True)
class SnapshotBuilder:
    """`run` does the work of embedding, and `check_running` raises to give that up."""

    store: VocabularyStore
    cache: EmbeddingCache
    run: Callable[[Steps[None]], None]
    check_running: Callable[[], None]

    def build(self, model: Model[Any], name: str, before: Snapshot | None) -> Snapshot:
        """Embeds only the examples that neither `before` nor the cache has."""
        stamp = self.store.stamp(name)
        if before and stamp and before.stamp == stamp:
            return before
        listing = self.store.listing(name)
        if before and before.listing == listing:
            return replace(before, stamp=stamp)
        problems: list[Problem] = []
        examples = self._examples(model, name, listing, before.examples if before else {}, problems)
        if examples and not model.can_be_taught:
            problems.append(Problem(**model.cannot_teach().body()["error"]))
        known = set(model.manifest.glosses)
        lacking = (gloss for gloss in listing.glosses if gloss not in known)
        problems += [Problem(code="unknown_gloss", message=f"This model has no sign {gloss!r}.") for gloss in lacking]
        odd = _odd_ones_out(examples) if model.can_be_taught else set()
        summaries = [
            schemas.ExampleSummary(id=example_id, gloss=examples[key].gloss, warnings=[_ODD] if key in odd else [])
            for example_id, key in listing.examples.items()
            if key in examples
        ]
        description = schemas.Vocabulary(
            name=name, read_only=False, glosses=list(listing.glosses), examples=summaries, problems=problems
        )
        try:
            scorer = model.scorer(listing.glosses, list(examples.values()) if model.can_be_taught else [])
        except SignserveError as error:
            scorer = error.with_traceback(None)
        return Snapshot(description, scorer, examples, listing, stamp)

    def _examples(
        self,
        model: Model[Any],
        name: str,
        listing: Listing,
        before: Mapping[str, EmbeddedExample],
        problems: list[Problem],
    ) -> dict[str, EmbeddedExample]:
        keys = listing.examples.values()
        found: Embeddings = {key: (before[key].gloss, before[key].embedding) for key in keys if key in before}
        if len(found) < len(keys):
            cached = self.cache.read(model.manifest, name)
            found |= {key: cached[key] for key in keys if key in cached and key not in found}
        if missing := [(example_id, key) for example_id, key in listing.examples.items() if key not in found]:
            try:
                self.run(self._embed(model, name, missing, found, problems))
            finally:  # so that a server that is stopped goes on from here
                self.cache.write(model.manifest, name, found)
        examples = dict(before)
        new = [key for key in found if key not in before]
        for batch in (new[start : start + _BATCH_SIZE] for start in range(0, len(new), _BATCH_SIZE)):
            glosses, embeddings = zip(*(found[key] for key in batch), strict=True)
            examples.update(zip(batch, model.examples(glosses, np.array(embeddings)), strict=True))
        return {key: examples[key] for key in keys if key in examples}

    def _embed(
        self,
        model: Model[Any],
        name: str,
        missing: Sequence[tuple[str, str]],
        found: Embeddings,
        problems: list[Problem],
    ) -> Steps[None]:
        """Adds each of the `missing` ids and keys to `found`, or to `problems`."""
        for start in range(0, len(missing), _BATCH_SIZE):
            glosses = {}
            signs = []
            for example_id, key in missing[start : start + _BATCH_SIZE]:
                yield None
                self.check_running()
                try:
                    example = yield from self.store.example(name, example_id)
                    signs.append(find_sign(example.track))
                    glosses[key] = example.gloss
                except SignserveError as error:
                    if error.code != "unknown_example":  # that one was deleted a moment ago
                        problems.append(
                            Problem(code=error.code, message=f"Example {example_id}: {error}", example=example_id)
                        )
            if signs:
                found.update(zip(glosses, zip(glosses.values(), model.embed(signs), strict=True), strict=True))
