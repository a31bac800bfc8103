"""A request's file, from the multipart field `file` or the raw body."""

from collections.abc import AsyncIterator
from tempfile import SpooledTemporaryFile
from typing import IO, Annotated, Any

from fastapi import Depends, Request
from starlette.datastructures import UploadFile

from signserve.api.context import Shared
from signserve.errors import SignserveError

_IN_MEMORY_BYTES = 4 << 20
_BINARY = {"type": "string", "format": "binary"}

OPENAPI: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {
                "schema": {"type": "object", "properties": {"file": _BINARY}, "required": ["file"]}
            },
            "application/octet-stream": {"schema": _BINARY},
        },
    }
}


async def _upload(request: Request, context: Shared) -> AsyncIterator[IO[bytes]]:
    with context.place_in_queue():
        if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            async with request.form(max_files=4, max_fields=16) as form:
                file = form.get("file")
                if not isinstance(file, UploadFile):
                    message = "The form has no file in its field `file`. With curl, write -F file=@clip.mp4."
                    raise SignserveError("no_file", message, 400)
                yield file.file
        else:
            with SpooledTemporaryFile(_IN_MEMORY_BYTES) as spool:
                body = UploadFile(spool)  # type: ignore[arg-type]
                async for chunk in request.stream():
                    await body.write(chunk)
                await body.seek(0)
                yield spool


Upload = Annotated[IO[bytes], Depends(_upload)]
