"""The routes that take one clip."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from signserve.api.context import Shared
from signserve.api.guards import KEY_OR_TOKEN
from signserve.api.routes import uploads
from signserve.api.routes.uploads import Upload
from signserve.option_names import unknown_options
from signserve.schemas import InputOptions, Options, Prediction

router = APIRouter(tags=["clips"], dependencies=KEY_OR_TOKEN)


@router.post("/predict", openapi_extra=uploads.OPENAPI)
async def predict(context: Shared, request: Request, file: Upload, options: Annotated[Options, Query()]) -> Prediction:
    """Recognises the one sign, or the one spelled word, in a video or keypoint file."""
    prediction = await context.run(context.engine.predict(file, options))
    prediction.warnings += unknown_options(request.query_params, options)
    confidence = prediction.predictions[0].confidence if prediction.predictions else 0
    context.metrics.answered("/predict", prediction.reason, confidence)
    if prediction.exit_layer and not prediction.spelled:
        context.metrics.exits.labels(prediction.exit_layer).inc()
    return prediction


@router.post("/keypoints", openapi_extra=uploads.OPENAPI)
async def keypoints(
    context: Shared, request: Request, file: Upload, options: Annotated[InputOptions, Query()]
) -> Response:
    """A video's keypoint file, which `/predict` takes in the video's place."""
    warnings = unknown_options(request.query_params, options)
    content = await context.run(context.engine.extract(file, options, warnings))
    return Response(content, media_type="application/json")
