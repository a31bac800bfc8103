"""The routes' guards. Each route that is not public has one, which runs before its body is read."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.requests import HTTPConnection

from signserve.api.access import indirect
from signserve.api.context import Context, Shared
from signserve.api.rights import Rights
from signserve.option_names import refuse_repeats

_scheme = HTTPBearer(auto_error=False, description="An API key, or a token from /tokens, if the server has keys.")
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(_scheme)]


def rights_of(connection: HTTPConnection, context: Context, credential: str | None) -> Rights:
    """Raises unless the caller is let in, and sees the vocabulary that its query names."""
    rights = context.keys.rights_of(credential)
    if refusal := indirect(connection, context.settings):
        rights = Rights(vocabularies=rights.vocabularies, refusal=refusal)
    refuse_repeats(name for name, _ in connection.query_params.multi_items())
    context.require_sight(rights, connection.query_params.get("vocabulary"))
    return rights


async def _caller(context: Shared, request: Request, bearer: Bearer) -> Rights:
    return rights_of(request, context, bearer.credentials if bearer else None)


Caller = Annotated[Rights, Depends(_caller)]


async def _key(rights: Caller) -> None:
    rights.require_key()


async def _sight(context: Shared, rights: Caller, name: str) -> None:
    context.require_sight(rights, name)


async def _recordings(rights: Caller, name: str) -> None:
    rights.require_recordings(name)


async def _teaching(rights: Caller, name: str) -> None:
    rights.require_teaching(name)


class KeyFirstRoute(APIRoute):
    """For a route with a JSON body, which FastAPI would read and judge before any guard."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            await _key(await _caller(request.app.state.context, request, await _scheme(request)))
            return await handler(request)

        return guarded


KEY_OR_TOKEN = [Depends(_caller)]
KEY = [Depends(_key)]
# For a route whose path has a vocabulary's `name`.
SEES = [Depends(_sight)]
READS_RECORDINGS = [*SEES, Depends(_recordings)]
TEACHES = [*SEES, Depends(_teaching)]
