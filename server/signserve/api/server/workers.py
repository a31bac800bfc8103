"""Several processes on one port, for a machine with more cores than one interpreter's lock lets it feed."""

import json
import logging
import math
import multiprocessing
import os
import platform
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import astuple
from functools import partial
from pathlib import Path

from fastapi import FastAPI
from prometheus_client.multiprocess import mark_process_dead
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from signserve.api.app import create_app
from signserve.api.server.logs import start_logging
from signserve.api.server.run import drain_on_signal, uvicorn_config
from signserve.api.server.watchdog import exit_after, watch_event_loop
from signserve.api.server.worker_metrics import WorkerExporter
from signserve.errors import SignserveError
from signserve.files import write_atomically
from signserve.runtime.providers import Provider
from signserve.settings import Settings

CORES_A_WORKER = 4  # a quarter of a camera's time is Python's, under its lock
# Beside the metrics, a starting worker leaves one of these for the supervisor to print.
_PROVIDER = "provider.json"
_ERROR = "error.json"
_STARTED = "started"  # the supervisor's own, once the first workers are serving
_RETRY_S = 2
_POLL_S = 0.1
_STOP_S = 25  # longer than streams and requests are given to end
_LOADING_HANGS = 5  # a replacement may load for this many times `max_hang_seconds`, as its caches are full

logger = logging.getLogger(__name__)


class _Supervisor(Multiprocess):
    """uvicorn's, which replaces a worker that dies, and stops them all if one of the first cannot start."""

    folder: Path
    on_started: Callable[[], None]
    has_failed = False
    _known_pids: frozenset[int | None] = frozenset()

    def init_processes(self) -> None:
        super().init_processes()
        self._known_pids = frozenset(process.pid for process in self.processes)
        threading.Thread(target=self._stop_workers_when_asked, daemon=True).start()
        if all(process.wait_until_ready(math.inf, self.should_exit) for process in self.processes):
            self.on_started()
        else:
            self.has_failed = not self.should_exit.is_set()
            self.should_exit.set()

    def terminate_all(self) -> None:
        """`_stop_workers_when_asked` does, since this thread may be waiting for a worker that hangs."""

    def _stop_workers_when_asked(self) -> None:
        """One that is still loading has nothing to finish, and would not notice SIGTERM before it had loaded."""
        while not self.should_exit.wait(_POLL_S):
            if {signal.SIGINT, signal.SIGTERM}.intersection(tuple(self.signal_queue)):
                self.should_exit.set()
        deadline_s = time.monotonic() + _STOP_S
        asked = set()
        while True:
            for process in (each.process for each in tuple(self.processes)):
                if time.monotonic() > deadline_s or not _serving_mark(self.folder, process.pid).exists():
                    process.kill()
                elif process not in asked:
                    asked.add(process)
                    process.terminate()
            time.sleep(_POLL_S)

    def keep_subprocess_alive(self) -> None:
        for process in self.processes:
            process.child_conn.close()  # our copy, or one that dies while it is asked would be waited for a minute
        super().keep_subprocess_alive()
        pids = frozenset(process.pid for process in self.processes)
        for pid in self._known_pids - pids:
            logger.error("A worker has gone, and is replaced")
            mark_process_dead(pid)  # type: ignore[no-untyped-call]
        self._known_pids = pids


def worker_count(requested: int, cores: int) -> int:
    """0 asks for as many as the machine has use for."""
    if platform.system() != "Windows":
        return requested or math.ceil(cores / CORES_A_WORKER)
    if requested > 1:
        advice = "Leave out --workers and SIGNSERVE_WORKERS, or run the server in WSL or a container."
        raise SignserveError("bad_setting", f"Several workers cannot be used on Windows. {advice}")
    return 1


def supervise(listener: socket.socket, settings: Settings, count: int, on_ready: Callable[[Provider], None]) -> None:
    """Until SIGTERM or SIGINT."""
    start_logging(settings.log_level)
    with tempfile.TemporaryDirectory(prefix="signserve-") as name:
        folder = Path(name)
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = name
        supervisor = _Supervisor(uvicorn_config(partial(_worker_app, settings, folder), settings, count), [listener])

        def on_started() -> None:
            (folder / _STARTED).touch()
            on_ready(Provider(*json.loads((folder / _PROVIDER).read_bytes())))

        supervisor.folder, supervisor.on_started = folder, on_started
        supervisor.run()
        if (folder / _ERROR).exists():
            raise SignserveError(*json.loads((folder / _ERROR).read_bytes()))
        if supervisor.has_failed:
            raise SignserveError("worker_failed", "A worker died as it started; the log has the cause.", 500)


def _worker_app(settings: Settings, folder: Path) -> FastAPI:
    threading.Thread(target=_stop_with_supervisor, args=[folder], daemon=True).start()
    if (folder / _STARTED).exists():
        exit_after(_LOADING_HANGS * settings.max_hang_seconds)
    start_logging(settings.log_level)
    try:
        app = create_app(settings, WorkerExporter)
    except Exception as error:
        if (folder / _STARTED).exists():  # a replacement, whose failure must not stop the workers that are serving
            logger.error("A worker could not start: %s", error)
            time.sleep(_RETRY_S)
            sys.exit(1)
        if not isinstance(error, SignserveError):
            raise
        write_atomically(folder / _ERROR, json.dumps(error.args).encode())
        sys.exit(STARTUP_FAILURE)
    write_atomically(folder / _PROVIDER, json.dumps(astuple(app.state.context.engine.provider)).encode())
    watch_event_loop(settings.max_hang_seconds)
    drain_on_signal(app)
    _serving_mark(folder, os.getpid()).touch()
    return app


def _serving_mark(folder: Path, pid: int | None) -> Path:
    return folder / f"serving-{pid}"


def _stop_with_supervisor(folder: Path) -> None:
    """So that no worker outlives one that was killed."""
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        os.kill(os.getpid(), signal.SIGTERM if _serving_mark(folder, os.getpid()).exists() else signal.SIGKILL)
