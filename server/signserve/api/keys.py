"""API keys, and the short-lived tokens that they are traded for.

A token is its expiry and a signature by the key that asked for it. So it is stored nowhere, any worker or replica
with that key honours it, and withdrawing the key withdraws its tokens.
"""

import hashlib
import hmac
import re
import time
from collections.abc import Sequence
from enum import Enum, auto

from signserve.errors import SignserveError

_TOKEN = re.compile(r"sst\.([0-9]{1,16})\.[0-9a-f]{64}")


class Rights(Enum):
    RECOGNISE = auto()
    ALL = auto()


def _digest(secret: str) -> bytes:
    """Of one length whatever the secret's, so that comparing two tells nothing by its time."""
    return hashlib.sha256(secret.encode(errors="surrogatepass")).digest()


def _token(key: str, expiry_ms: int) -> str:
    return f"sst.{expiry_ms}.{hmac.digest(_digest(key), b'signserve token %d' % expiry_ms, 'sha256').hex()}"


def _is_among(given: str, secrets: Sequence[str]) -> bool:
    return sum(hmac.compare_digest(_digest(given), _digest(secret)) for secret in secrets) > 0


def issue_token(key: str, seconds: float) -> str:
    return _token(key, round(1000 * (time.time() + seconds)))


class Keys:
    """With none, everyone may do everything."""

    def __init__(self, keys: Sequence[str]) -> None:
        self._keys = keys

    def require(self, rights: Rights, given: str | None) -> None:
        if not self._keys or _is_among(given or "", self._keys):
            return
        token = _TOKEN.fullmatch(given or "")
        if not token or not _is_among(token[0], [_token(key, int(token[1])) for key in self._keys]):
            fault = "The API key or token is wrong." if given else "This server needs an API key or a token."
            advice = "Send `Authorization: Bearer KEY`, or from a browser's stream the subprotocols `token, VALUE`."
            raise SignserveError("unauthorized", f"{fault} {advice}", 401)
        if int(token[1]) < 1000 * time.time():
            raise SignserveError("token_expired", "The token has expired. Get a new one from POST /tokens.", 401)
        if rights is Rights.ALL:
            raise SignserveError("needs_key", "A token can only recognise signs. This needs the API key itself.", 403)
