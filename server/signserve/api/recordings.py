"""The route that captions a recording."""

import json
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field
from starlette.requests import ClientDisconnect

from signserve.api import uploads
from signserve.api.context import Shared
from signserve.api.uploads import Upload
from signserve.errors import SignserveError
from signserve.service import subtitles
from signserve.service.recording import caption_recording
from signserve.service.schemas import Options, Transcript
from signserve.service.stopwatch import Stopwatch

router = APIRouter(tags=["clips"])


class CaptionOptions(Options):
    format: subtitles.Format = "json"
    progress: bool = Field(False, description="Answer in JSON lines: the share done, now and then, and the result.")


@router.post("/caption", response_model=Transcript, openapi_extra=uploads.OPENAPI)
async def caption(
    request: Request, context: Shared, file: Upload, options: Annotated[CaptionOptions, Query()]
) -> Response:
    """Captions every sign in a video or keypoint file."""
    stopwatch = Stopwatch()
    slices = caption_recording(context.engine, file, options, stopwatch)

    async def advance() -> float | Transcript:
        """One slice at a time, so that other requests get their turn, and work stops when the client goes."""
        step = await context.for_clip(slices.__next__)
        if isinstance(step, Transcript):
            context.metrics.record(stopwatch)
            for final in step.captions:
                context.metrics.exits.labels(final.exit_layer).inc()
        return step

    step = await advance()  # a file that cannot be read at all gets its status, with or without progress
    if not options.progress:
        while not isinstance(step, Transcript):
            if await request.is_disconnected():
                raise ClientDisconnect
            step = await advance()
        return Response(subtitles.write(step, options.format), media_type=subtitles.MEDIA_TYPES[options.format])

    async def lines(step: float | Transcript) -> AsyncIterator[str]:
        last: dict[str, Any]
        try:
            while not isinstance(step, Transcript):
                yield json.dumps({"progress": round(step, 4)}) + "\n"
                step = await advance()
            last = step.model_dump() | (
                {} if options.format == "json" else {"text": subtitles.write(step, options.format)}
            )
        except SignserveError as error:
            last = error.body()
        yield json.dumps(last) + "\n"

    return StreamingResponse(lines(step), media_type="application/x-ndjson")
