"""Every failure in one shape: {"error": {"code", "message"}}."""

from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from signserve.errors import SignserveError, explain

_RETRY_AFTER_S = 2
INTERNAL = SignserveError("internal", "The server failed; its log has the cause. Other requests are unharmed.", 500)


def error_response(error: SignserveError) -> JSONResponse:
    headers = {"Retry-After": str(_RETRY_AFTER_S)} if error.status in (429, 503) else None
    return JSONResponse(error.body(), error.status, headers)


async def _answer(request: Request, error: Exception) -> JSONResponse:
    match error:
        case SignserveError():
            return error_response(error)
        case RequestValidationError():
            return error_response(SignserveError("bad_request", f"{explain(error.errors())}. See /docs."))
        case HTTPException(__cause__=SignserveError() as cause):  # FastAPI wraps what reading a body raises
            return error_response(cause)
        case HTTPException():
            code = HTTPStatus(error.status_code).name.lower()
            response = error_response(
                SignserveError(code, f"{error.detail.rstrip('.')}. See /docs.", error.status_code)
            )
            response.headers.update(error.headers or {})
            return response
        case ClientDisconnect():
            return error_response(SignserveError("cut_off", "The upload was cut off. Send it again.", 400))
    return error_response(INTERNAL)


def handle_failures(app: FastAPI) -> None:
    for kind in (SignserveError, RequestValidationError, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _answer)
