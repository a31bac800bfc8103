"""A request's file, from the multipart field `file` or the raw body, and perhaps its field `grammar`."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from tempfile import SpooledTemporaryFile
from typing import IO, Annotated, Any, TypeVar

from fastapi import Depends, Request
from starlette.datastructures import FormData, UploadFile
from starlette.types import Message

from signserve.api.context import Shared
from signserve.errors import SignserveError, cannot_spool
from signserve.grammars import MAX_GRAMMAR_BYTES

T = TypeVar("T")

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


_GRAMMAR = {"type": "string", "description": 'JSON, such as {"phrases": ["good (morning|night)"]}.'}
_FORM_WITH_GRAMMAR = {
    "type": "object",
    "properties": {"file": _BINARY, "grammar": _GRAMMAR},
    "required": ["file", "grammar"],
}
OPENAPI_WITH_GRAMMAR: dict[str, Any] = {
    "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM_WITH_GRAMMAR}}}
}


def _admitted(receive: Callable[[Request, AsyncExitStack], Awaitable[T]]) -> Any:
    """A dependency that receives the body within the bounds on arriving requests."""

    async def upload(request: Request, context: Shared) -> AsyncIterator[T]:
        async with AsyncExitStack() as stack:
            async with context.arrivals.place() as arrival:

                async def counting_receive() -> Message:
                    message = await request.receive()
                    arrival.received += len(message.get("body", b""))
                    return message

                try:
                    received = await receive(Request(request.scope, counting_receive), stack)
                except OSError as error:
                    raise cannot_spool(error) from error
            yield received

    return Depends(upload)


def _is_form(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


def _file_of(form: FormData) -> IO[bytes]:
    if not isinstance(file := form.get("file"), UploadFile):
        message = "The form has no file in its field `file`. With curl, write -F file=@clip.mp4."
        raise SignserveError("no_file", message, 400)
    return file.file


async def _receive_with_grammar(request: Request, stack: AsyncExitStack) -> tuple[IO[bytes], bytes]:
    """The grammar may be a plain field or a file. A little more than its limit is read, so that it is told why."""
    limits = {"max_files": 4, "max_fields": 2, "max_part_size": 2 * MAX_GRAMMAR_BYTES}
    form = await stack.enter_async_context(request.form(**limits)) if _is_form(request) else FormData()
    if (grammar := form.get("grammar")) is None:
        advice = "With curl, write -F file=@clip.mp4 -F grammar=@grammar.json."
        raise SignserveError("no_grammar", f"Send a form with the fields `file` and `grammar`. {advice}")
    return _file_of(form), grammar.encode() if isinstance(grammar, str) else await grammar.read(MAX_GRAMMAR_BYTES + 1)


async def _receive(request: Request, stack: AsyncExitStack) -> IO[bytes]:
    if _is_form(request):
        return _file_of(await stack.enter_async_context(request.form(max_files=4, max_fields=16)))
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


Upload = Annotated[IO[bytes], _admitted(_receive)]
UploadWithGrammar = Annotated[tuple[IO[bytes], bytes], _admitted(_receive_with_grammar)]
