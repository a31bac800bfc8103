"""The vocabulary service: reading and changing vocabularies, shipped and taught."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, nullcontext
from difflib import get_close_matches
from typing import IO, Any

from signserve.errors import SignserveError, restarting
from signserve.keypoints.track import Track
from signserve.recognition.model import Model
from signserve.recognition.registry import ModelRegistry
from signserve.runtime.steps import Steps, run_steps
from signserve.schemas import Vocabulary, VocabularySummary
from signserve.settings import Settings
from signserve.vocabulary.cache import Listener, VocabularyCache
from signserve.vocabulary.embedding_cache import EmbeddingCache
from signserve.vocabulary.snapshots import Snapshot, SnapshotBuilder
from signserve.vocabulary.store import Example, StepRunner, VocabularyStore


class VocabularyService:
    """Safe to use from any thread. `load`, `listening` and `writable` never block; the rest wait for the disk.

    `run` does the work of parsing and embedding examples. A change returns once this process's streams have it.
    """

    def __init__(self, settings: Settings, models: ModelRegistry, run: StepRunner = run_steps) -> None:
        self._run = run
        self._models = models
        self._store = VocabularyStore(settings.data_dir, settings.max_examples, settings.max_upload_bytes)
        self._store.remove_leftovers()
        self._embeddings = EmbeddingCache(settings.cache_dir, settings.data_dir)
        self._stopping = threading.Event()
        self._shipped = {
            (model, name): Snapshot(Vocabulary(name=name, read_only=True, glosses=glosses), model.scorer(glosses))
            for model in models
            for name, glosses in {"": model.manifest.glosses, **model.manifest.vocabularies}.items()
        }
        # A release may ship a vocabulary under a name that a user has taken. Theirs goes first, until they delete it.
        self._taken_names = set(self._store.names())
        self._cache = VocabularyCache(SnapshotBuilder(self._store, self._embeddings, run, self._check_running).build)

    def load(self, model: Model[Any], name: str | None) -> Future[Snapshot]:
        """With no name, all the model's signs."""
        if self._is_shipped(model, name):
            future: Future[Snapshot] = Future()
            future.set_result(self._shipped[model, name or ""])
            return future
        return self._cache.load(model, name or "")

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

    def tracks(self, name: str, example_ids: Sequence[str]) -> Steps[list[Track]]:
        """Of those of the examples that have not been deleted since a snapshot listed them."""
        tracks = []
        for example_id in example_ids:
            try:
                tracks.append((yield from self._store.example(name, example_id)).track)
            except SignserveError as error:
                if error.code != "unknown_example":
                    raise
        return tracks

    def writable(self, name: str) -> str:
        if name and any(self._is_shipped(model, name) for model in self._models):
            message = f"{name!r} is part of its model, and is read-only. PUT its glosses under a name of your own."
            raise SignserveError("read_only", message, 403)
        return name

    def ensure(self, name: str) -> None:
        self._store.ensure(self.writable(name))

    def choose_glosses(self, model: Model[Any], name: str, glosses: Sequence[str]) -> None:
        known = {gloss for loaded in self._models for gloss in loaded.manifest.glosses}
        for gloss in glosses:
            if gloss not in known:
                near = get_close_matches(gloss[:100].lower(), model.manifest.glosses, 1)
                advice = f"Did you mean {near[0]!r}?" if near else "Teach it with an example instead."
                raise SignserveError("unknown_gloss", f"The model has no sign {gloss!r:.110}. {advice}")
        self._store.set_glosses(self.writable(name), glosses)
        wait(self._cache.refresh(name))

    def add_example(self, name: str, example: Example) -> str:
        example_id = self._store.add(self.writable(name), example, self._run)
        wait(self._cache.refresh(name))
        return example_id

    def forget(self, name: str, example_id: str) -> None:
        self._store.forget(self.writable(name), example_id)
        wait(self._cache.refresh(name))

    def delete(self, name: str) -> None:
        self._store.delete(self.writable(name))
        self._embeddings.delete(name)
        self._taken_names.discard(name)

    def export(self, name: str) -> bytes:
        return self._store.export(self.writable(name))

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

    def _check_running(self) -> None:
        if self._stopping.is_set():
            raise restarting()
