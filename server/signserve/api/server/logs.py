"""Logs as JSON lines on standard output. They hold no key, token, query, gloss or picture."""

import atexit
import json
import logging
import os
import queue
import re
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from logging.handlers import QueueHandler, QueueListener
from uuid import uuid4

from starlette.datastructures import Headers

REQUEST_ID_HEADER = "x-request-id"
_MAX_WAITING = 10_000
_EXIT_WAIT_S = 1
_STDOUT = 1

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


def begin_request(headers: Headers) -> str:
    """The id that this request's logs will carry: the caller's own, if it sent a plain one."""
    given = headers.get(REQUEST_ID_HEADER, "")
    chosen = given if re.fullmatch(r"[\w.-]{1,64}", given, re.ASCII) else uuid4().hex[:16]
    request_id.set(chosen)
    return chosen


def fields(**values: object) -> dict[str, object]:
    """For a logging call's `extra`."""
    return {"fields": values}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "request_id": request_id.get(),
            **getattr(record, "fields", {}),
            "traceback": self.formatException(record.exc_info) if record.exc_info else None,
        }
        return json.dumps({name: value for name, value in entry.items() if value is not None})


class _DroppingQueueHandler(QueueHandler):
    """Drops lines rather than stall the server when nothing reads them."""

    def enqueue(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            super().enqueue(record)


class _StdoutHandler(logging.Handler):
    """Holds no lock while it writes, as `StreamHandler` would: a blocked write must not block the exit too."""

    def handle(self, record: logging.LogRecord) -> bool:
        with suppress(OSError):
            os.write(_STDOUT, f"{record.msg}\n".encode())
        return True


def _wait_until_written(records: queue.Queue[logging.LogRecord]) -> None:
    with records.all_tasks_done:
        records.all_tasks_done.wait_for(lambda: not records.unfinished_tasks, _EXIT_WAIT_S)


def start_logging(level: str) -> None:
    """Libraries log warnings at most: their debug lines quote headers, and so keys."""
    records: queue.Queue[logging.LogRecord] = queue.Queue(_MAX_WAITING)
    QueueListener(records, _StdoutHandler()).start()
    atexit.register(_wait_until_written, records)
    handler = _DroppingQueueHandler(records)
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("signserve").setLevel(level.upper())
