"""Stops a request's work when its client leaves, or when the server can wait for it no longer."""

import asyncio
from collections.abc import Awaitable

from starlette.types import Message, Receive

from signserve.errors import SignserveError, restarting


class Interruption:
    """Stands between a request and its `receive`. Once the body is whole, it listens for the client to leave."""

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._scope = asyncio.timeout(None)
        self._listener: asyncio.Task[Message] | None = None
        self._error: SignserveError | None = None
        self._may_interrupt = False

    async def run(self, request: Awaitable[None]) -> SignserveError | None:
        """The error to answer with, if it was interrupted while its client is still there."""
        try:
            async with self._scope:
                self._may_interrupt = True
                await request
        except TimeoutError:
            if not self._scope.expired():
                raise
            return self._error
        finally:
            self.answered()
            if self._listener:
                self._listener.cancel()
        return None

    def answered(self) -> None:
        """From now on, a disconnection is only the end of the exchange."""
        self._may_interrupt = False

    def interrupt(self, error: SignserveError | None) -> None:
        if self._may_interrupt:
            self._may_interrupt = False
            self._error = error
            self._scope.reschedule(0)

    async def receive(self) -> Message:
        if self._listener:
            return await asyncio.shield(self._listener)
        message = await self._receive()
        if message["type"] == "http.request" and not message.get("more_body"):
            self._listener = asyncio.create_task(self._listen())
        return message

    async def _listen(self) -> Message:
        message = await self._receive()
        self.interrupt(None)
        return message


class OpenRequests(set[Interruption]):
    def interrupt_all(self) -> None:
        for request in self:
            request.interrupt(restarting())
