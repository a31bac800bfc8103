"""What happens around every request: it is counted, its size is capped, and other sites' pages are kept out."""

from time import perf_counter

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from signserve.api.context import Context
from signserve.api.failures import error_response
from signserve.errors import SignserveError


def from_another_site(headers: Headers, allowed: list[str]) -> SignserveError | None:
    """Any page in the user's browser can reach a server on loopback. Programs send no Origin, and pass."""
    origin = headers.get("origin")
    if origin is None or "*" in allowed or origin in allowed or origin.partition("://")[2] == headers.get("host"):
        return None
    message = "A page from another site may not use this server. Its operator can allow it with --allow-origin."
    return SignserveError("forbidden_origin", message, 403)


class Gate:
    def __init__(self, app: ASGIApp, context: Context) -> None:
        self._app, self._settings, self._metrics = app, context.settings, context.metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, status, received, headers = perf_counter(), 500, 0, Headers(scope=scope)
        # PUT bodies are JSON, which takes many times its size to parse.
        limit = self._settings.max_json_bytes if scope["method"] == "PUT" else self._settings.max_upload_bytes
        too_large = SignserveError("too_large", f"The upload is over {limit:,} bytes. Send a smaller file.", 413)

        async def counting_receive() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise too_large
            return message

        async def noting_send(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        refusal = too_large if int(headers.get("content-length", 0)) > limit else None
        if scope["method"] not in ("GET", "HEAD", "OPTIONS"):
            refusal = from_another_site(headers, self._settings.allow_origin) or refusal
        try:
            await (error_response(refusal) if refusal else self._app)(scope, counting_receive, noting_send)
        finally:
            route = getattr(scope.get("route"), "path", "other")
            self._metrics.requests.labels(route, status).inc()
            self._metrics.request_duration.labels(route).observe(perf_counter() - start)
