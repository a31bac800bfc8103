"""API keys, and the short-lived tokens that they are traded for.

A token is its expiry, perhaps its scope, and a signature by the key that asked for it. So it is stored nowhere, any
worker or replica with that key honours it, and withdrawing the key withdraws its tokens.
"""

import hashlib
import hmac
import re
import time
from collections.abc import Sequence

from signserve.api.rights import Rights
from signserve.errors import SignserveError
from signserve.schemas import TokenScope

# A scope is `~` and then names, each ended by `!` if it may be taught, or else by `~`. A subprotocol may have both.
_TOKEN = re.compile(r"sst\.(?P<claims>(?P<expiry>[0-9]{1,16})(?P<scope>~[a-z0-9_~!-]*)?)\.[0-9a-f]{64}")
_SCOPED_NAME = re.compile(r"([a-z0-9_-]+)([~!])")


def _digest(secret: str) -> bytes:
    """Of one length whatever the secret's, so that comparing two tells nothing by its time."""
    return hashlib.sha256(secret.encode(errors="surrogatepass")).digest()


def _token(key: str, claims: str) -> str:
    return f"sst.{claims}.{hmac.digest(_digest(key), f'signserve token {claims}'.encode(), 'sha256').hex()}"


def _is_among(given: str, secrets: Sequence[str]) -> bool:
    return sum(hmac.compare_digest(_digest(given), _digest(secret)) for secret in secrets) > 0


def issue_token(key: str, seconds: float, scope: TokenScope | None = None) -> str:
    claims = str(round(1000 * (time.time() + seconds)))
    if scope:
        claims += "~" + "".join(name + ("!" if name in scope.taught else "~") for name in scope.vocabularies)
    return _token(key, claims)


class Keys:
    """With none, everyone may do everything. A scoped token still keeps to its scope, so that an app can be tried."""

    def __init__(self, keys: Sequence[str]) -> None:
        self._keys = keys

    def issue(self, key: str | None, seconds: float, scope: TokenScope | None) -> str:
        return issue_token(key if key and self._keys else "", seconds, scope)

    def rights_of(self, given: str | None) -> Rights:
        """Raises `unauthorized` or `token_expired`."""
        token = _TOKEN.fullmatch(given or "")
        if _is_among(given or "", self._keys) or not (self._keys or (token and token["scope"])):
            return Rights(is_key=True)
        if not token or not _is_among(token[0], [_token(key, token["claims"]) for key in self._keys or [""]]):
            fault = "The API key or token is wrong." if given else "This server needs an API key or a token."
            advice = "Send `Authorization: Bearer KEY`, or from a browser's stream the subprotocols `token, VALUE`."
            raise SignserveError("unauthorized", f"{fault} {advice}", 401)
        if int(token["expiry"]) < 1000 * time.time():
            raise SignserveError("token_expired", "The token has expired. Get a new one from POST /tokens.", 401)
        if not token["scope"]:
            return Rights()
        marks = dict(_SCOPED_NAME.findall(token["scope"]))
        return Rights(vocabularies=tuple(marks), teach=tuple(name for name, mark in marks.items() if mark == "!"))
