"""What a stream's client has sent and the server has not yet dealt with."""

import asyncio
from collections import deque
from dataclasses import dataclass
from typing import Any, Literal

from signserve.errors import SignserveError
from signserve.jsontext import load_json
from signserve.protocol import PICTURE_HEADER, PICTURE_MARK
from signserve.service.live import Message, Picture

MAX_TEXT_LENGTH = 1 << 16  # a frame's keypoints take a tenth of this
# Keypoints are dealt with a hundred times faster than pictures, so more of them may wait at no more lag.
_ROOM = {"picture": 2, "keypoints": 64}
_MOST_WAITING = 256


@dataclass(frozen=True)
class Letter:
    kind: Literal["picture", "keypoints", "flush", "close", "restart", "invalid"]
    content: Any
    t_ms: Any
    arrived_s: float


def open_letter(data: bytes | str, arrived_s: float, opened_s: float, max_depth: int) -> Letter | None:
    """None for a message that needs nothing done: a keepalive."""

    def invalid(message: str) -> Letter:
        return Letter("invalid", SignserveError("bad_message", message), None, arrived_s)

    if isinstance(data, bytes):
        if data[:1] != PICTURE_MARK:
            t_ms = (arrived_s - opened_s) * 1000
        elif len(data) >= PICTURE_HEADER.size:
            t_ms, data = PICTURE_HEADER.unpack_from(data)[1], data[PICTURE_HEADER.size :]
        else:
            return invalid("A frame is the byte 1, its time as a little-endian float64, and then a picture.")
        return Letter("picture", Picture(t_ms, data), t_ms, arrived_s)
    if len(data) > MAX_TEXT_LENGTH:
        return invalid(f"A text message may have {MAX_TEXT_LENGTH:,} characters. Send pictures as binary messages.")
    try:
        message: Message = load_json(data, max_depth)
    except SignserveError as error:
        return invalid(error.message)
    kind = message.get("type") if isinstance(message, dict) else None
    if kind in ("keypoints", "flush", "close"):
        return Letter(kind, message, message.get("t_ms"), arrived_s)
    if kind == "keepalive":
        return None
    return invalid('A text message is a JSON object whose "type" is keypoints, flush, keepalive or close.')


class Inbox:
    """In order, and bounded: a frame that finds no room pushes out the oldest waiting one of its kind."""

    def __init__(self) -> None:
        self._letters: deque[Letter] = deque()
        self._not_empty, self._not_full = asyncio.Event(), asyncio.Event()
        self.dropped = 0

    async def room(self) -> None:
        """A flood of anything but frames is made to wait here."""
        while len(self._letters) >= _MOST_WAITING:
            self._not_full.clear()
            await self._not_full.wait()

    def put(self, letter: Letter) -> bool:
        """Whether a frame was dropped for it."""
        alike = [n for n, waiting in enumerate(self._letters) if waiting.kind == letter.kind]
        full = letter.kind in _ROOM and len(alike) >= _ROOM[letter.kind]
        if full:
            del self._letters[alike[0]]
            self.dropped += 1
        self._letters.append(letter)
        self._not_empty.set()
        return full

    async def get(self) -> Letter:
        if self._letters:
            await asyncio.sleep(0)  # or a flood would keep the event loop to itself
        while not self._letters:
            self._not_empty.clear()
            await self._not_empty.wait()
        self._not_full.set()
        return self._letters.popleft()

    def clear(self) -> int:
        """How many letters were thrown away."""
        count, self._letters = len(self._letters), deque()
        return count
