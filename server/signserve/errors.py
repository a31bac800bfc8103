"""The one exception that users are meant to read."""

from collections.abc import Iterable, Mapping
from typing import Any


class SignserveError(Exception):
    """A fault with a stable `code`, and a message that says what was wrong and what to do.

    `status` is the HTTP status that fits; the command line prints the message alone.
    """

    def __init__(self, code: str, message: str, status: int = 422) -> None:
        super().__init__(code, message, status)
        self.code = code
        self.message = message
        self.status = status

    def __str__(self) -> str:
        return self.message

    def body(self) -> dict[str, Any]:
        """The JSON that stands for it. The message may quote a user's half surrogate, which UTF-8 cannot hold."""
        return {"error": {"code": self.code, "message": self.message.encode(errors="replace").decode()}}


def restarting() -> SignserveError:
    return SignserveError("restarting", "The server is restarting. Connect again in a moment.", 503)


def cannot_spool(error: OSError) -> SignserveError:
    message = f"The server cannot hold the upload ({error.strerror}). Free some space, or set TMPDIR."
    return SignserveError("cannot_store", message, 507)


def explain(problems: Iterable[Mapping[str, Any]]) -> str:
    """The first few of pydantic's validation errors, as one line."""
    return "; ".join(f"{'.'.join(map(str, p['loc'])) or 'value'}: {p['msg']}" for p in list(problems)[:3])
