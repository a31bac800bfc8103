"""Who may use the server: which addresses need a key, and which proxies and sites' pages are let in."""

import ipaddress
import re
from contextlib import suppress
from urllib.parse import urlsplit

from fastapi import WebSocket
from starlette.datastructures import Headers
from starlette.requests import HTTPConnection

from signserve.errors import SignserveError
from signserve.settings import Settings

TOKEN_PROTOCOL = "token"
_PROXY_HEADERS = re.compile(r"forwarded|via|x-forwarded-.*|x-original-.*|x-envoy-.*|.*-(real|client|connecting)-ip")
_KEYLESS_ADVICE = "Set SIGNSERVE_API_KEY to a long random text, or pass --no-auth if something in front of it checks."


def require_key_off_loopback(settings: Settings, address: str) -> None:
    """`address` is the one that was bound, not a name."""
    if _trusts_loopback(settings) and not ipaddress.ip_address(address).is_loopback:
        fault = "Other machines can reach this server, so it needs an API key."
        raise SignserveError("no_api_key", f"{fault} {_KEYLESS_ADVICE}")


def _trusts_loopback(settings: Settings) -> bool:
    """Whether all that keeps strangers out is that the server listens on loopback."""
    return not (settings.api_key or settings.no_auth)


def forwarded(headers: Headers, settings: Settings) -> SignserveError | None:
    """A proxy on this machine brings anyone's requests to loopback."""
    if _trusts_loopback(settings) and any(map(_PROXY_HEADERS.fullmatch, headers)):
        fault = "This request came through a proxy, and the server has no API key."
        return SignserveError("forwarded", f"{fault} {_KEYLESS_ADVICE}", 403)
    return None


def indirect(connection: HTTPConnection, settings: Settings) -> SignserveError | None:
    """Why a server with no key gives this caller only a token's rights."""
    if _trusts_loopback(settings) and not _is_direct(connection, settings):
        fault = "A server with no API key allows this only to HTTP/1.1 requests for localhost or its own address."
        return SignserveError("forbidden_origin", f"{fault} {_KEYLESS_ADVICE}", 403)
    return None


def _is_direct(request: HTTPConnection, settings: Settings) -> bool:
    """A proxy that adds no header still passes on its own name, or speaks HTTP/1.0, as nginx does by default.

    A page that points its own name at loopback shows in the same way.
    """
    with suppress(ValueError):
        host = urlsplit(f"//{request.headers.get('host', '')}").hostname or ""
        is_own = host.rpartition(".")[2] == "localhost" or host in (settings.host.lower(), "0.0.0.0")
        return request.scope.get("http_version") != "1.0" and (is_own or ipaddress.ip_address(host).is_loopback)
    return False


def from_another_site(headers: Headers, settings: Settings) -> SignserveError | None:
    """Any page in the user's browser can reach a server on loopback. Programs send no Origin, and pass."""
    origin = headers.get("origin")
    if origin is None or "*" in settings.allow_origin or origin in settings.allow_origin:
        return None
    # Another site can point its own name at loopback, and so seem to be this one; but not over TLS, nor with the key.
    guarded = not _trusts_loopback(settings) or origin.startswith("https://")
    if origin.partition("://")[2] == headers.get("host") and (guarded or _is_local(origin)):
        return None
    message = "A page from another site may not use this server. Its operator can allow it with --allow-origin."
    return SignserveError("forbidden_origin", message, 403)


def _is_local(origin: str) -> bool:
    """Whether its host is one that no stranger's name server decides."""
    with suppress(ValueError):
        host = urlsplit(origin).hostname or ""
        return host.rpartition(".")[2] == "localhost" or bool(ipaddress.ip_address(host))
    return False


def stream_credential(socket: WebSocket) -> str | None:
    """A browser can set no header on a websocket, and a URL ends up in logs; hence the subprotocols."""
    offered = [name.strip() for value in socket.headers.getlist("sec-websocket-protocol") for name in value.split(",")]
    if TOKEN_PROTOCOL in offered[:-1]:
        return offered[offered.index(TOKEN_PROTOCOL) + 1]
    scheme, _, value = socket.headers.get("authorization", "").partition(" ")
    return value.strip() if scheme.lower() == "bearer" else None
