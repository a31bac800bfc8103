"""What happens around every request: it is logged and counted, its body is capped, and other sites are kept out."""

import asyncio
import logging
from time import perf_counter

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from signserve.api.access import from_another_site
from signserve.api.context import Context
from signserve.api.error_responses import INTERNAL, error_response, too_large
from signserve.api.server.logs import REQUEST_ID_HEADER, begin_request, fields
from signserve.errors import SignserveError

_MAX_PUT_BYTES = 1 << 20  # a list of glosses, which is parsed on the event loop
_ROUTINE = ("/healthz", "/readyz", "/metrics", "other")

logger = logging.getLogger(__name__)


def _with_idle_timeout(receive: Receive, idle_s: float) -> Receive:
    """Refuses a body that has stalled. Once it is whole, the wait for a disconnection has no bound."""
    whole = False

    async def receive_in_time() -> Message:
        nonlocal whole
        try:
            async with asyncio.timeout(None if whole else idle_s):
                message = await receive()
        except TimeoutError:
            raise SignserveError("idle", f"The upload stalled for {idle_s:g} s. Send it again.", 408) from None
        whole = not message.get("more_body")
        return message

    return receive_in_time


class RequestMiddleware:
    def __init__(self, app: ASGIApp, context: Context) -> None:
        self._app = app
        self._settings = context.settings
        self._metrics = context.metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        settings = self._settings
        start = perf_counter()
        headers = Headers(scope=scope)
        status = None
        request_id = begin_request(headers)

        async def noting_send(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message)[REQUEST_ID_HEADER] = request_id
            await send(message)

        max_bytes = (
            min(settings.max_json_bytes, _MAX_PUT_BYTES) if scope["method"] == "PUT" else settings.max_upload_bytes
        )
        # Starlette would refuse an announced length too, but in plain text.
        refusal = too_large(max_bytes) if int(headers.get("content-length", 0)) > max_bytes else None
        if scope["method"] not in ("GET", "HEAD", "OPTIONS"):
            refusal = from_another_site(headers, settings) or refusal
        app = error_response(refusal) if refusal else RequestBodyLimitMiddleware(self._app, max_bytes)
        try:
            await app(scope, _with_idle_timeout(receive, settings.max_idle_seconds), noting_send)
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
