"""Several processes on one port, for a machine with more cores than one interpreter's lock lets it feed."""

import logging
import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import wait
from multiprocessing.managers import BaseManager
from multiprocessing.process import BaseProcess
from typing import Any

from signserve.api.ledger import Ledger
from signserve.api.logs import fields, start_logging
from signserve.api.serving import serve_on
from signserve.errors import SignserveError
from signserve.runtime.providers import Provider
from signserve.service.settings import Settings

CORES_A_WORKER = 4  # a quarter of a camera's time is Python's, under its lock
_SPAWN = multiprocessing.get_context("spawn")  # a fork would copy the locks of ONNX Runtime's threads
_STOP_S = 25

logger = logging.getLogger(__name__)


class _Office(BaseManager):
    """Keeps the ledger in the supervising process, behind a socket that only its own children can open."""


_LEDGER = Ledger()
_Office.register("ledger", lambda: _LEDGER)


def supervise(listener: socket.socket, settings: Settings, count: int, on_ready: Callable[[Provider], None]) -> None:
    """Until SIGTERM or SIGINT. A worker that dies is replaced; one that cannot start ends them all."""
    start_logging(settings.log_level)
    office = _Office(ctx=_SPAWN).get_server()
    threading.Thread(target=office.serve_forever, name="ledger", daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    workers: list[BaseProcess] = []

    def start() -> Provider:
        answers, report = _SPAWN.Pipe(duplex=False)
        workers.append(_SPAWN.Process(target=_work, args=(listener, settings, office.address, report)))
        workers[-1].start()
        report.close()
        try:
            answer: Provider | SignserveError = answers.recv()
        except EOFError:
            raise SignserveError("worker_failed", "A worker died as it started; the log has the cause.", 500) from None
        if isinstance(answer, SignserveError):
            raise answer
        return answer

    try:
        on_ready([start() for _ in range(count)].pop())
        while wait([worker.sentinel for worker in workers]):
            for worker in [worker for worker in workers if not worker.is_alive()]:
                logger.error("A worker died, and is replaced", extra=fields(exit_code=worker.exitcode))
                workers.remove(worker)
                start()
    finally:
        listener.close()
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.join(_STOP_S)
            worker.kill()


def _work(listener: socket.socket, settings: Settings, address: Any, report: Any) -> None:
    if hasattr(os, "setpgrp"):
        os.setpgrp()  # Ctrl-C goes to the supervisor alone, which passes it on once
    threading.Thread(target=_stop_with_supervisor, daemon=True).start()
    office: Any = _Office(address)
    office.connect()
    try:
        serve_on(listener, settings, report.send, office.ledger())
    except SignserveError as error:
        report.send(error)


def _stop_with_supervisor() -> None:
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        os.kill(os.getpid(), signal.SIGTERM)
