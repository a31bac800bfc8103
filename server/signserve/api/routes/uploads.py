"""A request's file, from the multipart field `file` or the raw body."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, suppress
from tempfile import SpooledTemporaryFile
from typing import IO, Annotated, Any

from fastapi import Depends, Request
from starlette.datastructures import UploadFile
from starlette.types import Message

from signserve.api.context import Shared
from signserve.errors import SignserveError, cannot_spool

_IN_MEMORY_BYTES = 1 << 20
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
    async with AsyncExitStack() as stack:
        async with context.arrivals.place() as arrival:

            async def counting_receive() -> Message:
                message = await request.receive()
                arrival.received += len(message.get("body", b""))
                return message

            try:
                file = await _receive(Request(request.scope, counting_receive), stack)
            except OSError as error:
                raise cannot_spool(error) from error
        yield file


async def _receive(request: Request, stack: AsyncExitStack) -> IO[bytes]:
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        file = (await stack.enter_async_context(request.form(max_files=4, max_fields=16))).get("file")
        if not isinstance(file, UploadFile):
            message = "The form has no file in its field `file`. With curl, write -F file=@clip.mp4."
            raise SignserveError("no_file", message, 400)
        return file.file
    spool = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
    stack.callback(_discard, spool)
    body = UploadFile(spool)  # type: ignore[arg-type]
    async for chunk in request.stream():
        await body.write(chunk)
    await body.seek(0)
    return spool


def _discard(spool: IO[bytes]) -> None:
    with suppress(OSError):  # closing writes what is buffered, which fails again on a full disk
        spool.close()


Upload = Annotated[IO[bytes], Depends(_upload)]
