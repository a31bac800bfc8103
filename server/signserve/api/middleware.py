"""What happens around every request: it is logged and counted, its body is capped, and other sites are kept out."""

import asyncio
import logging
from time import perf_counter

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from signserve.api.access import from_another_site
from signserve.api.context import Context
from signserve.api.failures import INTERNAL, error_response
from signserve.api.logs import REQUEST_ID_HEADER, begin_request, fields
from signserve.errors import SignserveError

_MAX_PUT_BYTES = 1 << 20  # a list of glosses, which is parsed on the event loop
_ROUTINE = ("/healthz", "/readyz", "/metrics", "other")

logger = logging.getLogger(__name__)


class _Body:
    """A request's `receive`, which refuses a body that is too large or has stalled."""

    def __init__(self, receive: Receive, most_bytes: int, idle_s: float) -> None:
        self._receive, self._most_bytes, self._idle_s = receive, most_bytes, idle_s
        self._received, self._whole = 0, False

    def refusal(self, size: int) -> SignserveError | None:
        message = f"The upload is over {self._most_bytes:,} bytes. Send a smaller file."
        return SignserveError("too_large", message, 413) if size > self._most_bytes else None

    async def __call__(self) -> Message:
        try:
            async with asyncio.timeout(None if self._whole else self._idle_s):
                message = await self._receive()
        except TimeoutError:
            raise SignserveError("idle", f"The upload stalled for {self._idle_s:g} s. Send it again.", 408) from None
        self._received, self._whole = self._received + len(message.get("body", b"")), not message.get("more_body")
        if refusal := self.refusal(self._received):
            raise refusal
        return message


class Gate:
    def __init__(self, app: ASGIApp, context: Context) -> None:
        self._app, self._settings, self._metrics = app, context.settings, context.metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        settings, start, headers, status = self._settings, perf_counter(), Headers(scope=scope), None
        request_id = begin_request(headers)

        async def noting_send(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, MutableHeaders(scope=message)[REQUEST_ID_HEADER] = message["status"], request_id
            await send(message)

        put_bytes = min(settings.max_json_bytes, _MAX_PUT_BYTES)
        body = _Body(
            receive, put_bytes if scope["method"] == "PUT" else settings.max_upload_bytes, settings.max_idle_seconds
        )
        refusal = body.refusal(int(headers.get("content-length", 0)))
        if scope["method"] not in ("GET", "HEAD", "OPTIONS"):
            refusal = from_another_site(headers, settings) or refusal
        try:
            await (error_response(refusal) if refusal else self._app)(scope, body, noting_send)
        except Exception:
            logger.exception("A request failed")
            if status is None:
                await error_response(INTERNAL)(scope, receive, noting_send)
        finally:
            self._record(scope, status or 499, perf_counter() - start)  # 499: the caller left, as nginx counts it

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        route = getattr(scope.get("route"), "path", "other")
        self._metrics.requests.labels(route, status).inc()
        self._metrics.request_duration.labels(route).observe(seconds)
        entry = fields(method=scope["method"], route=route, status=status, duration_ms=round(1000 * seconds, 1))
        logger.log(logging.DEBUG if route in _ROUTINE and status < 400 else logging.INFO, "request", extra=entry)
