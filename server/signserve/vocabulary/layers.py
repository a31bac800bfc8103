"""What one stored vocabulary holds itself, with its examples embedded. All that extend it share that."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from signserve.errors import SignserveError
from signserve.keypoints.sign import find_sign
from signserve.recognition.model import Model
from signserve.recognition.scorer import EmbeddedExample
from signserve.runtime.steps import Steps
from signserve.schemas import Problem
from signserve.vocabulary.embedding_cache import EmbeddingCache, Embeddings
from signserve.vocabulary.store import Listing, VocabularyStore

_BATCH_SIZE = 32


@dataclass(eq=False)
class _Latest:
    """`stamp` is the store's when `layer` was last found to be up to date, which was no earlier than `checked_s`."""

    layer: "Layer | None" = None
    stamp: tuple[int, ...] | None = None
    checked_s: float = -1
    lock: threading.Lock = field(default_factory=threading.Lock)


@dataclass(frozen=True, eq=False)
class Layer:
    """Immutable. `examples` are by their keys in `listing`. A change on disk gives another layer."""

    name: str
    listing: Listing
    examples: Mapping[str, EmbeddedExample]
    problems: Sequence[Problem]


@dataclass(frozen=True)
class HeldLayer:
    """While one is held anywhere, that vocabulary's layer stays loaded."""

    layer: Layer
    latest: _Latest


class LayerLoader:
    """Safe to use from any thread. `run` does the work of embedding, and `check_running` raises to give that up."""

    def __init__(
        self,
        store: VocabularyStore,
        cache: EmbeddingCache,
        run: Callable[[Steps[None]], None],
        check_running: Callable[[], None],
    ) -> None:
        self._store = store
        self._cache = cache
        self._run = run
        self._check_running = check_running
        self.forget()

    def forget(self) -> None:
        """For a forked child, in which a lock may be held by a thread that is not there."""
        self._lock = threading.Lock()
        self._latest: WeakValueDictionary[tuple[Model[Any], str], _Latest] = WeakValueDictionary()

    def load(self, model: Model[Any], name: str, since_s: float) -> HeldLayer:
        """With every change that was made before `since_s`, by `time.perf_counter`."""
        with self._lock:
            latest = self._latest.setdefault((model, name), _Latest())
        with latest.lock:
            if latest.layer is None or latest.checked_s <= since_s:
                checked_s, stamp = time.perf_counter(), self._store.stamp(name)
                if latest.layer is None or stamp is None or stamp != latest.stamp:
                    listing = self._store.listing(name)
                    if latest.layer is None or listing != latest.layer.listing:
                        latest.layer = self._read(model, name, listing, latest.layer.examples if latest.layer else {})
                latest.stamp, latest.checked_s = stamp, checked_s
            return HeldLayer(latest.layer, latest)

    def is_current(self, held: HeldLayer) -> bool:
        """By a quick look, which never waits for a load. False just after a change."""
        stamp = held.latest.stamp  # before the layer, which is replaced first
        return held.latest.layer is held.layer and stamp is not None and stamp == self._store.stamp(held.layer.name)

    def _read(self, model: Model[Any], name: str, listing: Listing, before: Mapping[str, EmbeddedExample]) -> Layer:
        """Embeds only the examples that neither `before` nor the cache has."""
        keys = listing.examples.values()
        problems: list[Problem] = []
        found: Embeddings = {key: (before[key].gloss, before[key].embedding) for key in keys if key in before}
        if len(found) < len(keys):
            cached = self._cache.read(model.manifest, name)
            found |= {key: cached[key] for key in keys if key in cached and key not in found}
        if missing := [(example_id, key) for example_id, key in listing.examples.items() if key not in found]:
            try:
                self._run(self._embed(model, name, missing, found, problems))
            finally:  # so that a server that is stopped goes on from here
                self._cache.write(model.manifest, name, found)
        examples = dict(before)
        new = [key for key in found if key not in before]
        for batch in (new[start : start + _BATCH_SIZE] for start in range(0, len(new), _BATCH_SIZE)):
            glosses, embeddings = zip(*(found[key] for key in batch), strict=True)
            examples.update(zip(batch, model.examples(glosses, np.array(embeddings)), strict=True))
        return Layer(name, listing, {key: examples[key] for key in keys if key in examples}, problems)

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
                self._check_running()
                try:
                    example = yield from self._store.example(name, example_id)
                    signs.append(find_sign(example.track))
                    glosses[key] = example.gloss
                except SignserveError as error:
                    if error.code != "unknown_example":  # that one was deleted a moment ago
                        problems.append(
                            Problem(code=error.code, message=f"Example {example_id}: {error}", example=example_id)
                        )
            if signs:
                found.update(zip(glosses, zip(glosses.values(), model.embed(signs), strict=True), strict=True))
