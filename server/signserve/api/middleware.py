"""What happens around every request: it is logged and counted, its body is capped, and other sites are kept out."""

import asyncio
import json
import logging
from time import perf_counter
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from signserve.api.access import forwarded, from_another_site
from signserve.api.context import Context
from signserve.api.error_responses import INTERNAL, JSON_LINES, error_response, too_large
from signserve.api.interruption import Interruption
from signserve.api.server.logs import REQUEST_ID_HEADER, begin_request, fields
from signserve.errors import SignserveError
from signserve.settings import Settings

_MAX_JSON_BYTES = 1 << 20  # a list of glosses or a token's scope, which is parsed on the event loop
_CLIENT_LEFT = 499  # as nginx counts it
_ROUTINE = ("/healthz", "/readyz", "/metrics", "other")

logger = logging.getLogger(__name__)


def _bounded(receive: Receive, scope: Scope, headers: Headers, settings: Settings) -> Receive:
    """Refuses a body that is too large or has stalled, but only when it is read: after the key has been checked."""
    is_json = scope["method"] == "PUT" or scope["path"].endswith("/tokens")
    max_bytes = (
        min(settings.max_json_bytes or _MAX_JSON_BYTES, _MAX_JSON_BYTES) if is_json else settings.max_upload_bytes
    )
    idle_s = settings.max_idle_seconds
    whole = False
    received = 0

    async def receive_within_bounds() -> Message:
        nonlocal whole, received
        if int(headers.get("content-length", 0)) > max_bytes:
            raise too_large(max_bytes)
        try:
            async with asyncio.timeout(None if whole else idle_s):
                message = await receive()
        except TimeoutError:
            raise SignserveError("idle", f"The upload stalled for {idle_s:g} s. Send it again.", 408) from None
        whole = not message.get("more_body")
        received += len(message.get("body", b""))
        if received > max_bytes:
            raise too_large(max_bytes)
        return message

    return receive_within_bounds


def _relative(location: str, path: str) -> str:
    """A redirect that adds or drops slashes at the end of `path`, such that it stays inside a proxy's prefix."""
    target = urlsplit(location)
    up = "../" * (len(path) - len(path.rstrip("/"))) or "./"
    name = target.path.rstrip("/").rpartition("/")[2] + "/" * target.path.endswith("/")
    return f"{up}{name}?{target.query}".removesuffix("?")


class RequestMiddleware:
    def __init__(self, app: ASGIApp, context: Context) -> None:
        self._app = app
        self._context = context

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start = perf_counter()
        settings = self._context.settings
        headers = Headers(scope=scope)
        request_id = begin_request(headers)
        interruption = Interruption(_bounded(receive, scope, headers, settings))
        status = None
        is_json_lines = is_whole = False

        async def noting_send(message: Message) -> None:
            nonlocal status, is_json_lines, is_whole
            if message["type"] == "http.response.start":
                status = message["status"]
                answer_headers = MutableHeaders(scope=message)
                answer_headers[REQUEST_ID_HEADER] = request_id
                if status == 307:
                    answer_headers["location"] = _relative(answer_headers["location"], scope["path"])
                is_json_lines = answer_headers.get("content-type") == JSON_LINES
            elif not message.get("more_body"):
                is_whole = True
                interruption.answered()
            await send(message)

        is_safe = scope["method"] in ("GET", "HEAD", "OPTIONS")
        refusal = forwarded(headers, settings) or (None if is_safe else from_another_site(headers, settings))
        app = error_response(refusal) if refusal else self._app
        self._context.open_requests.add(interruption)
        try:
            try:
                error = await interruption.run(app(scope, interruption.receive, noting_send))
            except Exception:
                logger.exception("A request failed")
                error = INTERNAL
            if error and status is None:
                await error_response(error)(scope, receive, noting_send)
            elif error and is_json_lines:
                await noting_send({"type": "http.response.body", "body": json.dumps(error.body()).encode() + b"\n"})
        finally:
            self._context.open_requests.discard(interruption)
            self._record(scope, status if status and is_whole else _CLIENT_LEFT, perf_counter() - start)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        route = getattr(scope.get("route"), "path", "other")
        self._context.metrics.requests.labels(route, status).inc()
        self._context.metrics.request_duration.labels(route).observe(seconds)
        entry = fields(method=scope["method"], route=route, status=status, duration_ms=round(1000 * seconds, 1))
        logger.log(logging.DEBUG if route in _ROUTINE and status < 400 else logging.INFO, "request", extra=entry)
