"""The route that finds which of a grammar's phrases a clip shows."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from signserve.api.context import Shared
from signserve.api.guards import KEY_OR_TOKEN
from signserve.api.routes import uploads
from signserve.api.routes.uploads import UploadWithGrammar
from signserve.option_names import unknown_options
from signserve.schemas import MatchResult, Options

router = APIRouter(tags=["clips"], dependencies=KEY_OR_TOKEN)


@router.post("/match", openapi_extra=uploads.OPENAPI_WITH_GRAMMAR)
async def match(
    context: Shared, request: Request, upload: UploadWithGrammar, options: Annotated[Options, Query()]
) -> MatchResult:
    """Finds which of a grammar's phrases is signed in a video or keypoint file."""
    result = await context.run(context.engine.match(*upload, options))
    result.warnings += unknown_options(request.query_params, options)
    context.metrics.answered("/match", result.reason, result.match.confidence if result.match else 0)
    return result
