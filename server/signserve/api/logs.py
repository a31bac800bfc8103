"""Logs as JSON lines on standard output. They hold no key, token, query, gloss or picture."""

import atexit
import json
import logging
import os
import queue
import re
import threading
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from uuid import uuid4

from starlette.datastructures import Headers

REQUEST_ID_HEADER = "x-request-id"
_MOST_WAITING = 10_000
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


class _Unblocking(logging.Handler):
    """Writes on a thread of its own, and drops lines rather than stall the server when nothing reads them."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: queue.Queue[bytes] = queue.Queue(_MOST_WAITING)
        self._writer = threading.Thread(target=self._write, name="logs", daemon=True)
        self._writer.start()
        atexit.register(self.close)

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(f"{self.format(record)}\n".encode())

    def close(self) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(b"")
        self._writer.join(1)
        super().close()

    def _write(self) -> None:
        while line := self._lines.get():
            with suppress(OSError):
                os.write(_STDOUT, line)


def start_logging(level: str) -> None:
    """Libraries log warnings at most: their debug lines quote headers, and so keys."""
    handler = _Unblocking()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("signserve").setLevel(level.upper())
