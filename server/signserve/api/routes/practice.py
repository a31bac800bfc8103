"""The routes for learning a sign: showing it, and judging an attempt."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from signserve.api.context import Shared
from signserve.api.guards import KEY_OR_TOKEN, Caller
from signserve.api.routes import uploads
from signserve.api.routes.uploads import Upload
from signserve.option_names import unknown_options
from signserve.schemas import DemonstrationOptions, Verification, VerifyOptions

router = APIRouter(tags=["practice"], dependencies=KEY_OR_TOKEN)


@router.post("/verify", openapi_extra=uploads.OPENAPI)
async def verify(
    context: Shared, request: Request, file: Upload, options: Annotated[VerifyOptions, Query()]
) -> Verification:
    """Says whether a video or keypoint file shows the sign, or the spelling, that was expected, and what is off."""
    verification = await context.run(context.engine.verify(file, options))
    verification.warnings += unknown_options(request.query_params, options)
    return verification


@router.get("/demonstration")
async def demonstration(
    context: Shared, request: Request, rights: Caller, options: Annotated[DemonstrationOptions, Query()]
) -> Response:
    """A keypoint file that shows a sign: an average of the model's signers, or an example that the caller may read."""
    warnings = unknown_options(request.query_params, options)
    content = await context.run(context.engine.demonstrate(options, warnings, readable=rights.readable))
    return Response(content, media_type="application/json")
