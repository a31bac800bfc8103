"""The routes that issue browsers' tokens, and say what one allows."""

from fastapi import APIRouter, Request, Response
from pydantic import ValidationError

from signserve.api.context import Shared
from signserve.api.guards import KEY, Bearer, Caller
from signserve.errors import SignserveError, explain
from signserve.jsontext import load_json
from signserve.schemas import Access, Token, TokenScope

_EXAMPLE = 'A scope is a JSON body, such as {"vocabularies": ["bob"], "teach": true}.'
_OPENAPI = {"requestBody": {"content": {"application/json": {"schema": TokenScope.model_json_schema()}}}}

router = APIRouter(tags=["server"])


@router.post("/tokens", dependencies=KEY, openapi_extra=_OPENAPI)
async def create_token(context: Shared, request: Request, bearer: Bearer, response: Response) -> Token:
    """Trades the API key for a short-lived token, for a browser. With no body, it can recognise with any vocabulary."""
    if request.query_params:
        raise SignserveError("bad_request", f"This route takes no query options. {_EXAMPLE}")
    body = await request.body()
    try:
        fields = load_json(body, context.settings.max_json_depth) if body.strip() else {}
        scope = None if fields == {} else TokenScope.model_validate(fields)
    except ValidationError as error:
        raise SignserveError("bad_request", f"{explain(error.errors())}. {_EXAMPLE}") from error
    seconds = context.settings.token_seconds
    response.headers["Cache-Control"] = "no-store"
    return Token(token=context.keys.issue(bearer.credentials if bearer else None, seconds, scope), expires_in=seconds)


@router.get("/access")
async def access(rights: Caller) -> Access:
    """What the caller's key or token allows."""
    return rights.description()
