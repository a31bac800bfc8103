"""The route that captions a recording."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from typing import IO, Annotated, Any, get_args

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from signserve.api.context import Context, Shared
from signserve.api.error_responses import JSON_LINES
from signserve.api.guards import KEY_OR_TOKEN
from signserve.api.routes import uploads
from signserve.api.routes.uploads import Upload
from signserve.captioning import subtitles
from signserve.errors import SignserveError
from signserve.option_names import unknown_options
from signserve.schemas import CaptionFormat, Notice, Options, Transcript

router = APIRouter(tags=["clips"], dependencies=KEY_OR_TOKEN)

_OTHER_ANSWERS = [*(each.partition(";")[0] for each in subtitles.MEDIA_TYPES.values()), JSON_LINES]
_FILE_FORMATS = [kind for kind in get_args(CaptionFormat) if kind != "json"]


class CaptionOptions(Options):
    format: CaptionFormat = "json"
    progress: bool = Field(False, description="Answer in JSON lines: the share done, now and then, and the result.")
    files: bool = Field(False, description="With `progress`, the result has every format's text under `files`.")
    media: str | None = Field(None, max_length=255, description="The video's file name, for an ELAN file to link.")

    def write(self, transcript: Transcript, kind: CaptionFormat) -> str:
        return subtitles.write(transcript, kind, subtitles.MediaLink.beside(self.media) if self.media else None)


@router.post(
    "/caption",
    response_model=Transcript,
    responses={200: {"content": {media_type: {} for media_type in _OTHER_ANSWERS}}},
    openapi_extra=uploads.OPENAPI,
)
async def caption(
    context: Shared, request: Request, file: Upload, options: Annotated[CaptionOptions, Query()]
) -> Response:
    """Captions every sign in a video or keypoint file."""
    reports = _reports(context, file, options, unknown_options(request.query_params, options))
    report = await anext(reports)  # a file that cannot be read at all gets its status, with or without progress
    if options.progress:
        return StreamingResponse(_lines(report, reports, options), media_type=JSON_LINES)
    async with aclosing(reports):
        while not isinstance(report, Transcript):
            report = await anext(reports)
    return Response(options.write(report, options.format), media_type=subtitles.MEDIA_TYPES[options.format])


async def _reports(
    context: Context, file: IO[bytes], options: Options, warnings: list[Notice]
) -> AsyncGenerator[float | Transcript, None]:
    """The share done, now and then, and at last the transcript. Closing it stops the work."""
    progress: asyncio.Queue[float | None] = asyncio.Queue()
    loop = asyncio.get_running_loop()

    def report(done: float) -> None:
        loop.call_soon_threadsafe(progress.put_nowait, done)

    work = asyncio.create_task(context.run(context.engine.caption(file, options, report), long=True))
    work.add_done_callback(lambda _: progress.put_nowait(None))
    try:
        while (done := await progress.get()) is not None:
            yield done
        transcript = await work
    finally:
        if not work.cancel():
            with suppress(asyncio.CancelledError):
                work.exception()  # nobody is left to hear of it
    transcript.warnings += warnings
    context.metrics.declined.labels("/caption", "unsure").inc(len(transcript.unknown))
    for final in transcript.captions:
        context.metrics.caption_confidence.observe(final.confidence)
        if not final.spelled:
            context.metrics.exits.labels(final.exit_layer).inc()
    yield transcript


async def _lines(
    report: float | Transcript, later: AsyncGenerator[float | Transcript, None], options: CaptionOptions
) -> AsyncIterator[str]:
    last: dict[str, Any]
    async with aclosing(later):
        try:
            while not isinstance(report, Transcript):
                yield json.dumps({"progress": round(report, 4)}) + "\n"
                report = await anext(later)
            last = report.model_dump()
            if options.format != "json":
                last["text"] = options.write(report, options.format)
            if options.files:
                last["files"] = {kind: options.write(report, kind) for kind in _FILE_FORMATS}
        except SignserveError as error:
            last = error.body()
    yield json.dumps(last) + "\n"
