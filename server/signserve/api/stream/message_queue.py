"""What a stream's client has sent and the server has not yet dealt with."""

import asyncio
from collections import deque
from dataclasses import dataclass

from signserve.errors import SignserveError
from signserve.protocol import (
    BatchMessage,
    ClientMessage,
    ConfigureMessage,
    KeypointsMessage,
    PackedKeypointsMessage,
    PictureMessage,
    frames_in,
)

# Keypoints are dealt with a hundred times faster than pictures, so more of them may wait at no more lag.
_MAX_OF_KIND: dict[type, int] = {PictureMessage: 2, KeypointsMessage: 64, PackedKeypointsMessage: 64, BatchMessage: 16}
_MAX_MESSAGES = 256
_MAX_CONFIGURES = 2  # each may be megabytes


@dataclass(frozen=True)
class Shutdown:
    """The server's own, behind the frames that wait: it is stopping."""


@dataclass(frozen=True)
class Received:
    """An error stands for a message that could not be parsed, so that it is answered in its turn.

    `tick_s` is the time that it may wait on purpose, which is no sign of a busy server.
    """

    message: ClientMessage | SignserveError | Shutdown
    arrived_s: float
    tick_s: float = 0


class MessageQueue:
    """In order, and bounded: a frame that finds no room pushes out the oldest waiting one of its kind."""

    def __init__(self) -> None:
        self._waiting: deque[Received] = deque()
        self._not_empty = asyncio.Event()
        self._not_full = asyncio.Event()
        self._configures = 0
        self.dropped = 0

    @property
    def picture_is_next(self) -> bool:
        return bool(self._waiting) and isinstance(self._waiting[0].message, PictureMessage)

    async def wait_for_room(self) -> None:
        """A flood of anything but frames is made to wait here."""
        while len(self._waiting) >= _MAX_MESSAGES or self._configures >= _MAX_CONFIGURES:
            self._not_full.clear()
            await self._not_full.wait()

    def put(self, received: Received) -> int:
        """How many frames were dropped for it."""
        kind = type(received.message)
        alike = [n for n, waiting in enumerate(self._waiting) if type(waiting.message) is kind]
        dropped = 0
        if kind in _MAX_OF_KIND and len(alike) >= _MAX_OF_KIND[kind]:
            dropped = len(frames_in(self._waiting[alike[0]].message))
            del self._waiting[alike[0]]
            self.dropped += dropped
        self._waiting.append(received)
        self._configures += kind is ConfigureMessage
        self._not_empty.set()
        return dropped

    async def get(self) -> Received:
        if self._waiting:
            await asyncio.sleep(0)  # or a flood would keep the event loop to itself
        while not self._waiting:
            self._not_empty.clear()
            await self._not_empty.wait()
        self._not_full.set()
        received = self._waiting.popleft()
        self._configures -= isinstance(received.message, ConfigureMessage)
        return received

    def clear(self) -> int:
        """How many messages were thrown away."""
        count = len(self._waiting)
        self._waiting.clear()
        return count
