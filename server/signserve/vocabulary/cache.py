"""Keeps stored vocabularies loaded and up to date, on threads of its own, and hands their scorers to streams."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from signserve.errors import SignserveError
from signserve.recognition.model import Model
from signserve.vocabulary.snapshots import Snapshot

Build = Callable[[Model[Any], str, Snapshot | None], Snapshot]
Listener = Callable[[Snapshot], None]

_MAX_UNUSED = 32  # vocabularies that stay loaded with no stream on them
_MAX_LOADS = 8  # at once; they mostly wait for the disk or the scheduler
_POLL_S = 0.1  # between looks for another process's changes to a vocabulary that has streams


@dataclass(eq=False)
class _Entry:
    model: Model[Any]
    name: str
    snapshot: Snapshot | None = None
    listeners: list[Listener] = field(default_factory=list)
    loading: bool = False
    next_load: Future[Snapshot] | None = None


class VocabularyCache:
    """But for `close`, no method blocks, so the event loop may call them. The lock is never held over I/O."""

    def __init__(self, build: Build) -> None:
        self._build = build
        self._entries: OrderedDict[tuple[Model[Any], str], _Entry] = OrderedDict()
        self._start_threads()
        _open_caches.add(self)

    def _start_threads(self) -> None:
        """Also in a forked child, which inherits no thread, and so no load that was under way."""
        for entry in self._entries.values():
            entry.loading, entry.next_load = False, None
        self._lock = threading.Lock()
        self._loaders = ThreadPoolExecutor(_MAX_LOADS, "vocabularies")
        self._closed = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="vocabularies", daemon=True)
        self._watcher.start()

    def load(self, model: Model[Any], name: str) -> Future[Snapshot]:
        """With every change made before this call. Callers share one load, and one more if that had already begun."""
        with self._lock:
            entry = self._entry(model, name)
            if entry.next_load is None:
                entry.next_load = Future()
                entry.next_load.set_running_or_notify_cancel()  # so that no caller can cancel it for the others
            if not entry.loading:
                entry.loading = True
                self._loaders.submit(self._load, entry)
            return entry.next_load

    @contextmanager
    def listening(self, model: Model[Any], name: str, listener: Listener) -> Iterator[None]:
        """Meanwhile the vocabulary stays loaded. If it is deleted, the listener is told nothing."""
        with self._lock:
            entry = self._entry(model, name)
            entry.listeners.append(listener)
        try:
            yield
        finally:
            with self._lock:
                entry.listeners.remove(listener)

    def refresh(self, name: str | None = None) -> list[Future[Snapshot]]:
        """Loads this vocabulary, or by default all, wherever it has listeners."""
        with self._lock:
            entries = [entry for entry in self._entries.values() if entry.listeners and name in (None, entry.name)]
        return [self.load(entry.model, entry.name) for entry in entries]

    def close(self) -> None:
        """Waits for the loads that are under way."""
        _open_caches.discard(self)
        self._closed.set()
        self._watcher.join()
        self._loaders.shutdown()

    def _entry(self, model: Model[Any], name: str) -> _Entry:
        entry = self._entries.setdefault((model, name), _Entry(model, name))
        self._entries.move_to_end((model, name))
        return entry

    def _load(self, entry: _Entry) -> None:
        while future := self._take_next_load(entry):
            try:
                entry.snapshot = snapshot = self._build(entry.model, entry.name, entry.snapshot)
            except Exception as error:
                entry.snapshot = None
                future.set_exception(error)
                continue
            for listener in tuple(entry.listeners):
                with suppress(SignserveError):  # it is empty
                    listener(snapshot)
            future.set_result(snapshot)

    def _take_next_load(self, entry: _Entry) -> Future[Snapshot] | None:
        with self._lock:
            future = entry.next_load
            entry.next_load = None
            entry.loading = future is not None
            if future is None:
                self._evict()
            return future

    def _evict(self) -> None:
        unused = {key: entry for key, entry in self._entries.items() if not (entry.listeners or entry.loading)}
        kept = [key for key, entry in unused.items() if entry.snapshot][-_MAX_UNUSED:]
        for key in unused.keys() - kept:
            del self._entries[key]

    def _watch(self) -> None:
        while not self._closed.wait(_POLL_S):
            self.refresh()


_open_caches: set[VocabularyCache] = set()


def _restart_after_fork() -> None:
    for cache in _open_caches:
        cache._start_threads()


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_restart_after_fork)
