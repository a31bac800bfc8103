"""Keeps stored vocabularies loaded and up to date, on threads of its own, and hands their scorers to streams."""

import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from signserve.errors import SignserveError
from signserve.recognition.model import Model
from signserve.vocabulary.snapshots import Snapshot, SnapshotBuilder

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
    asked_s: float = 0  # `next_load` has every change from before this


class VocabularyCache:
    """But for `close`, no method blocks, so the event loop may call them. The lock is never held over I/O."""

    def __init__(self, builder: SnapshotBuilder) -> None:
        self._builder = builder
        self._entries: OrderedDict[tuple[Model[Any], str], _Entry] = OrderedDict()
        self._start_threads()
        _open_caches.add(self)

    def _start_threads(self) -> None:
        """Also in a forked child, which inherits no thread, and so no load that was under way."""
        for entry in self._entries.values():
            entry.loading, entry.next_load = False, None
        self._builder.loader.forget()
        self._lock = threading.Lock()
        self._loaders = ThreadPoolExecutor(_MAX_LOADS, "vocabularies")
        self._closed = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="vocabularies", daemon=True)
        self._watcher.start()

    def load(self, model: Model[Any], name: str, since_s: float | None = None) -> Future[Snapshot]:
        """With every change made before this call, or before `since_s`.

        Callers share one load, and one more if that had already begun.
        """
        with self._lock:
            entry = self._entry(model, name)
            entry.asked_s = max(entry.asked_s, since_s or time.perf_counter())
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
        self.load(model, name)  # it may have changed since the listener's own load
        try:
            yield
        finally:
            with self._lock:
                entry.listeners.remove(listener)

    def refresh(self, name: str) -> list[Future[Snapshot]]:
        """Loads this vocabulary, and those that extend it, wherever they have listeners."""
        return self._refresh(lambda snapshot: snapshot.depends_on(name))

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
                entry.snapshot = snapshot = self._builder.build(entry.model, entry.name, entry.snapshot, entry.asked_s)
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
            self._load_changed()

    def _load_changed(self) -> None:
        is_current = cache(self._builder.loader.is_current)  # so that a layer which many share is looked at once
        self._refresh(lambda snapshot: not (snapshot.is_whole and all(map(is_current, snapshot.layers))))

    def _refresh(self, is_stale: Callable[[Snapshot], bool]) -> list[Future[Snapshot]]:
        since_s = time.perf_counter()
        with self._lock:
            entries = [(entry, entry.snapshot) for entry in self._entries.values() if entry.listeners]
        stale = [entry for entry, snapshot in entries if snapshot is None or is_stale(snapshot)]
        return [self.load(entry.model, entry.name, since_s) for entry in stale]


_open_caches: set[VocabularyCache] = set()


def _restart_after_fork() -> None:
    for each in _open_caches:
        each._start_threads()


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_restart_after_fork)
