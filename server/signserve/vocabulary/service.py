"""The vocabulary service: reading and changing vocabularies, shipped and taught."""

import threading
from collections.abc import Collection, Sequence
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, nullcontext
from difflib import get_close_matches
from typing import IO, Any, NoReturn

from signserve.errors import SignserveError, restarting
from signserve.keypoints.track import Track
from signserve.recognition.model import Model
from signserve.recognition.registry import ModelRegistry
from signserve.runtime.steps import StepRunner, Steps, run_steps
from signserve.schemas import Vocabulary, VocabularySummary
from signserve.settings import Settings
from signserve.vocabulary.archive import pack
from signserve.vocabulary.cache import Listener, VocabularyCache
from signserve.vocabulary.embedding_cache import EmbeddingCache
from signserve.vocabulary.glosses import GlossIndex
from signserve.vocabulary.layers import LayerLoader
from signserve.vocabulary.layout import Example, Head
from signserve.vocabulary.snapshots import ExampleKey, Snapshot, SnapshotBuilder
from signserve.vocabulary.store import Quota, VocabularyStore, no_vocabulary


class VocabularyService:
    """Safe to use from any thread. `load`, `listening` and `writable` never block; the rest wait for the disk.

    `run` does the work of parsing and embedding examples. A change returns once this process's streams have it.
    """

    def __init__(self, settings: Settings, models: ModelRegistry, run: StepRunner = run_steps) -> None:
        self._run = run
        self._models = models
        self._store = VocabularyStore(
            settings.data_dir, settings.max_examples, settings.max_upload_bytes, self.shipped_names
        )
        self._store.remove_leftovers()
        self._embeddings = EmbeddingCache(settings.cache_dir, settings.data_dir)
        self._stopping = threading.Event()
        self._shipped = {
            (model, name): Snapshot(
                Vocabulary(name=name, read_only=True, glosses=glosses), model.scorer(glosses), glosses
            )
            for model in models
            for name, glosses in {"": model.manifest.glosses, **model.manifest.vocabularies}.items()
        }
        # A release may ship a vocabulary under a name that a user has taken. Theirs goes first, until they delete it.
        self._taken_names = set(self._store.names())
        loader = LayerLoader(self._store, self._embeddings, run, self._check_running)
        self._cache = VocabularyCache(SnapshotBuilder(loader, self._shipped_glosses))

    def shipped_names(self) -> set[str]:
        """Of any loaded model. Such a name never stands for a stored vocabulary."""
        return {name for _, name in self._shipped if name} - self._taken_names

    def load(self, model: Model[Any], name: str | None) -> Future[Snapshot]:
        """With no name, all the model's signs."""
        if name and name not in self.shipped_names():
            return self._cache.load(model, name)
        future: Future[Snapshot] = Future()
        if self._is_shipped(model, name):
            future.set_result(self._shipped[model, name or ""])
        else:
            future.set_exception(no_vocabulary(name or ""))
        return future

    def load_or_empty(self, model: Model[Any], name: str) -> Snapshot:
        """For one that is about to be created."""
        try:
            return self.load(model, name).result()
        except SignserveError as error:
            if error.code != "unknown_vocabulary":
                raise
            return Snapshot(Vocabulary(name=name, read_only=False, glosses=[]), error)

    def listening(self, model: Model[Any], name: str | None, listener: Listener) -> AbstractContextManager[None]:
        """Meanwhile, `listener` is handed the vocabulary after each change, on another thread."""
        return nullcontext() if self._is_shipped(model, name) else self._cache.listening(model, name or "", listener)

    def summaries(self, model: Model[Any]) -> list[VocabularySummary]:
        names = dict.fromkeys([*model.manifest.vocabularies, *self._store.names()])
        return [VocabularySummary(name=name, read_only=self._is_shipped(model, name)) for name in names]

    def example_file(self, name: str, example_id: str) -> Steps[str]:
        example = yield from self._store.example(name, example_id)
        return (yield from example.as_json())

    def tracks(self, keys: Sequence[ExampleKey]) -> Steps[list[Track]]:
        """Of those of the examples that have not been deleted since a snapshot listed them."""
        tracks = []
        for key in keys:
            try:
                tracks.append((yield from self._store.example(*key)).track)
            except SignserveError as error:
                if error.code != "unknown_example":
                    raise
        return tracks

    def writable(self, name: str) -> str:
        if name in self.shipped_names():
            message = f"{name!r} is part of its model, and is read-only. Make a vocabulary of your own that extends it."
            raise SignserveError("read_only", message, 403)
        return name

    def ensure(self, name: str) -> None:
        self._store.ensure(self.writable(name))

    def choose(
        self, model: Model[Any], name: str, glosses: Sequence[str] | None, extends: Sequence[str] | None = None
    ) -> None:
        """Creates a vocabulary, or sets its glosses and what it extends. What is None stays as it is."""
        known = GlossIndex(gloss for loaded in (model, *self._models) for gloss in loaded.manifest.glosses)
        chosen = glosses and [known.get(gloss) or _refuse_gloss(model, gloss) for gloss in glosses]
        self._store.set_head(self.writable(name), chosen, extends)
        wait(self._cache.refresh(name))

    def add_example(self, name: str, example: Example, digest: str = "", quota: Quota | None = None) -> str:
        example_id = self._store.add(self.writable(name), example, self._run, digest, quota)
        wait(self._cache.refresh(name))
        return example_id

    def forget(self, name: str, example_id: str) -> None:
        self._store.forget(self.writable(name), example_id)
        wait(self._cache.refresh(name))

    def delete(self, name: str) -> None:
        self._store.delete(self.writable(name))
        self._embeddings.delete(name)
        self._taken_names.discard(name)

    def export(self, name: str, readable: Collection[str] | None = None) -> bytes:
        """A ZIP file with all that it inherits. `readable` names those whose recordings it may have; by default all."""
        self._store.head(self.writable(name))
        glosses: list[str] = []
        keys: dict[str, ExampleKey] = {}
        for each in reversed(self._store.lineage([name])):
            if each in self.shipped_names():
                glosses += [gloss for model in self._models for gloss in model.manifest.vocabularies.get(each, ())]
                continue
            if readable is not None and each not in readable:
                fault = f"An export of {name!r} has the recordings of all that it extends."
                raise SignserveError("needs_key", f"{fault} That needs the API key, or a token for them all.", 403)
            listing = self._store.listing(each)
            glosses += listing.head.glosses
            keys |= {example_id: ExampleKey(each, example_id) for example_id in listing.examples}
        files = {self._store.example_path(*key): self._run(self._is_sound(key)) for key in keys.values()}
        content = pack(Head(tuple(glosses)), files)
        self._store.head(name)  # or it was deleted meanwhile, and the file is not whole
        return content

    def restore(self, name: str, file: IO[bytes], abandoned: threading.Event | None = None) -> None:
        """It gives up once `abandoned` is set."""

        def checked(steps: Steps[Any]) -> Steps[None]:
            for _ in steps:
                self._check_running()
                if abandoned and abandoned.is_set():
                    raise SignserveError("cut_off", "The import was given up.", 400)
                yield None

        self._store.restore(self.writable(name), file, lambda steps: self._run(checked(steps)))

    def stop(self) -> None:
        """From now on, embedding and importing fail with `restarting`, so that neither holds up an exit."""
        self._stopping.set()

    def close(self) -> None:
        self.stop()
        self._cache.close()

    def _is_shipped(self, model: Model[Any], name: str | None) -> bool:
        return (model, name or "") in self._shipped and name not in self._taken_names

    def _shipped_glosses(self, model: Model[Any], name: str) -> Sequence[str] | None:
        return self.load(model, name).result().chosen if name in self.shipped_names() else None

    def _is_sound(self, key: ExampleKey) -> Steps[bool]:
        self._check_running()
        try:
            yield from self._store.example(*key)
        except SignserveError:
            return False
        return True

    def _check_running(self) -> None:
        if self._stopping.is_set():
            raise restarting()


def _refuse_gloss(model: Model[Any], gloss: str) -> NoReturn:
    near = get_close_matches(gloss[:100].lower(), model.manifest.glosses, 1)
    advice = f"Did you mean {near[0]!r}?" if near else "Teach it with an example instead."
    raise SignserveError("unknown_gloss", f"The model has no sign {gloss!r:.110}. {advice}")
