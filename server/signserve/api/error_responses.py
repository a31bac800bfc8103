"""Every failure in one shape: {"error": {"code", "message"}}."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from signserve.errors import SignserveError, explain

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "2"}, 503: {"Retry-After": "2"}}
JSON_LINES = "application/x-ndjson"  # an answer that has begun as this ends with its error as a last line
INTERNAL = SignserveError("internal", "The server failed; its log has the cause. Other requests are unharmed.", 500)


def error_response(error: SignserveError, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse(error.body(), error.status, {**_HEADERS.get(error.status, {}), **(headers or {})})


def too_large(max_bytes: int) -> SignserveError:
    return SignserveError("too_large", f"The upload is over {max_bytes:,} bytes. Send a smaller file.", 413)


async def _answer(_: Request, error: Exception) -> JSONResponse:
    match error:
        case SignserveError():
            return error_response(error)
        case RequestValidationError():
            return error_response(SignserveError("bad_request", f"{explain(error.errors())}. See /docs."))
        case HTTPException(__cause__=SignserveError() as cause):  # FastAPI wraps what reading a body raises
            return error_response(cause)
        case HTTPException():
            code = HTTPStatus(error.status_code).name.lower()
            message = f"{error.detail.rstrip('.')}. See /docs."
            return error_response(SignserveError(code, message, error.status_code), error.headers)
    return error_response(SignserveError("cut_off", "The upload was cut off. Send it again.", 400))


def handle_errors(app: FastAPI) -> None:
    for kind in (SignserveError, RequestValidationError, HTTPException, ClientDisconnect):
        app.add_exception_handler(kind, _answer)
