"""The routes for learning a sign: showing it, and judging an attempt."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from signserve.api.access import KEY_OR_TOKEN, require_own_host
from signserve.api.context import Shared
from signserve.api.routes import uploads
from signserve.api.routes.uploads import Upload
from signserve.option_names import unknown_options
from signserve.practice.demonstrations import demonstrate
from signserve.runtime.stopwatch import Stopwatch
from signserve.schemas import Verification, VerifyOptions

router = APIRouter(tags=["practice"], dependencies=KEY_OR_TOKEN)


@router.post("/verify", openapi_extra=uploads.OPENAPI)
async def verify(
    context: Shared, request: Request, file: Upload, options: Annotated[VerifyOptions, Query()]
) -> Verification:
    """Says whether a video or keypoint file shows the sign, or the spelling, that was expected, and what is off."""
    stopwatch = Stopwatch()
    signs = None
    if options.reads_signs:
        model = context.engine.models.for_single_signs(options.model)
        signs = (model, await context.vocabulary(model, options.vocabulary))
    verification = await context.for_clip(context.engine.verifier.verify(signs, file, options, stopwatch))
    verification.warnings += unknown_options(request.query_params, options)
    context.metrics.record(stopwatch)
    return verification


class DemonstrationOptions(BaseModel):
    gloss: str = Field(description="A sign's word, or one letter or digit.")
    vocabulary: str | None = Field(None, description="Also show this vocabulary's taught signs.")
    model: str | None = Field(None, description="One of the loaded models; by default the first.")


@router.get("/demonstration")
async def demonstration(
    context: Shared, request: Request, options: Annotated[DemonstrationOptions, Query()]
) -> Response:
    """A keypoint file that shows a sign: an average of the model's signers, or one of a taught sign's examples."""
    engine = context.engine
    model = engine.models.get(options.model)
    vocabulary = await context.vocabulary(model, options.vocabulary)
    if vocabulary.examples:  # which are someone's recordings, as an export is
        await require_own_host(context, request)
    warnings = unknown_options(request.query_params, options)
    steps = demonstrate(engine.vocabularies, engine.models.speller, model, vocabulary, options.gloss, warnings)
    return Response(await context.for_clip(steps), media_type="application/json")
