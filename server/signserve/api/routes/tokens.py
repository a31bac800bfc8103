"""The route that issues browsers' tokens."""

from fastapi import APIRouter, Response

from signserve.api.access import KEY, Bearer
from signserve.api.context import Shared
from signserve.api.keys import issue_token
from signserve.schemas import Token

router = APIRouter(tags=["server"])


@router.post("/tokens", dependencies=KEY)
async def create_token(context: Shared, bearer: Bearer, response: Response) -> Token:
    """Trades the API key for a short-lived token, for a browser. A token can recognise, but not teach or delete."""
    seconds = context.settings.token_seconds
    response.headers["Cache-Control"] = "no-store"
    return Token(token=issue_token(bearer.credentials if bearer else "", seconds), expires_in=seconds)
