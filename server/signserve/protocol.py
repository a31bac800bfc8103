"""The stream's messages, for the server and its clients alike. `docs/api.md` says what each means."""

import json
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field

from signserve.errors import SignserveError
from signserve.jsontext import is_time, load_json

MAX_TEXT_LENGTH = 1 << 16  # a frame's keypoints take a tenth of this
_PICTURE_MARK = b"\x01"
_PICTURE_HEADER = struct.Struct("<cd")  # the mark, and the capture time in milliseconds
_PACKED_MARK = b"\x02"
_PACKED_HEADER = struct.Struct("<cdII")  # the mark, the time, and the picture's width and height
MAX_BATCH_FRAMES = 16
# Each frame's length by the message's. No two kinds of frame have a common multiple here.
_PACKED_LENGTHS = {
    count * length: length
    for length in (_PACKED_HEADER.size + 75 * values * 4 for values in (2, 3, 4))
    for count in range(1, MAX_BATCH_FRAMES + 1)
}
DATA_URL_AS_FRAME = "The frame is a data URL. Send the picture's own bytes as a binary message: use canvas.toBlob()."

Number = int | float  # a whole number is written back with no decimal point


def stream_url(server_url: str) -> str:
    return f"{server_url.rstrip('/').replace('http', 'ws', 1)}/stream"


# From the client. A frame's `t_ms` is None if what it was sent with is no time.


@dataclass(frozen=True)
class PictureMessage:
    t_ms: float | None
    content: bytes

    def encode(self) -> bytes:
        return _PICTURE_HEADER.pack(_PICTURE_MARK, self.t_ms) + self.content


@dataclass(frozen=True)
class KeypointsMessage:
    """`fields` are left as they came, so that a frame that is passed over costs no more parsing."""

    t_ms: float | None
    fields: Mapping[str, Any]

    def encode(self) -> str:
        return json.dumps({**self.fields, "type": "keypoints", "t_ms": self.t_ms})


@dataclass(frozen=True)
class PackedKeypointsMessage:
    """`content` is 75 points of two, three or four little-endian float32."""

    t_ms: float | None
    width: int
    height: int
    content: bytes

    def encode(self) -> bytes:
        return _PACKED_HEADER.pack(_PACKED_MARK, self.t_ms, self.width, self.height) + self.content


@dataclass(frozen=True)
class BatchMessage:
    """Packed frames back to back, which share one `ack`."""

    frames: tuple[PackedKeypointsMessage, ...]

    def encode(self) -> bytes:
        return b"".join(frame.encode() for frame in self.frames)


@dataclass(frozen=True)
class ControlMessage:
    type: Literal["flush", "keepalive", "close"]

    def encode(self) -> str:
        return json.dumps({"type": self.type})


@dataclass(frozen=True)
class ConfigureMessage:
    """Its JSON may hold a large grammar, so it is not parsed on the event loop."""

    text: str

    def encode(self) -> str:
        return self.text


@dataclass(frozen=True)
class CorrectMessage:
    """`fields` are checked in their turn, so that an error can say which request it answers."""

    fields: Mapping[str, Any]

    def encode(self) -> str:
        return json.dumps({**self.fields, "type": "correct"})


class Correction(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)

    start_ms: float
    end_ms: float
    gloss: str


FrameMessage = PictureMessage | KeypointsMessage | PackedKeypointsMessage
ClientMessage = FrameMessage | BatchMessage | ControlMessage | ConfigureMessage | CorrectMessage


def frames_in(message: object) -> Sequence[FrameMessage]:
    if isinstance(message, BatchMessage):
        return message.frames
    return (message,) if isinstance(message, FrameMessage) else ()


def is_batch(data: bytes | str) -> bool:
    return isinstance(data, bytes) and _PACKED_LENGTHS.get(len(data), len(data)) < len(data)


def may_be_keypoints(data: bytes | str) -> bool:
    return isinstance(data, str) or data.startswith(_PACKED_MARK)


def parse_client_message(data: bytes | str, arrival_ms: float, max_depth: int) -> ClientMessage:
    """A bare picture is stamped with `arrival_ms`. Raises `bad_message`."""
    if isinstance(data, bytes):
        return _parse_binary(data, arrival_ms)
    if "data:image/" in data[:100] and '"keypoints"' not in data:  # alone, or as a message's field
        raise _bad_message(DATA_URL_AS_FRAME)
    if len(data) > MAX_TEXT_LENGTH:
        if '"configure"' in data:
            return ConfigureMessage(data)
        raise _bad_message(f"A text message may have {MAX_TEXT_LENGTH:,} characters. Send pictures as binary messages.")
    try:
        fields = load_json(data, max_depth)
    except SignserveError as error:
        raise _bad_message(error.message) from error
    kind = fields.get("type") if isinstance(fields, dict) else None
    if kind == "keypoints":
        return KeypointsMessage(fields["t_ms"] if is_time(fields.get("t_ms")) else None, fields)
    if kind in ("flush", "keepalive", "close"):
        return ControlMessage(kind)
    if kind == "configure":
        return ConfigureMessage(data)
    if kind == "correct":
        return CorrectMessage(fields)
    raise unknown_type()


def unknown_type() -> SignserveError:
    return _bad_message(
        'A text message is a JSON object whose "type" is keypoints, configure, correct, flush, keepalive or close.'
    )


def _parse_packed(data: bytes) -> PackedKeypointsMessage | BatchMessage:
    length = _PACKED_LENGTHS.get(len(data))
    if not length or data[::length].strip(_PACKED_MARK):
        layout = "the byte 2, a float64 time, a uint32 width and height, and 75 points of 2, 3 or 4 float32"
        batch = f"A message may hold up to {MAX_BATCH_FRAMES} frames of one length."
        raise _bad_message(f"Packed keypoints are {layout}, all little-endian. {batch} This has {len(data):,} bytes.")
    frames = []
    for start in range(0, len(data), length):
        _, t_ms, width, height = _PACKED_HEADER.unpack_from(data, start)
        content = data[start + _PACKED_HEADER.size : start + length]
        frames.append(PackedKeypointsMessage(t_ms if is_time(t_ms) else None, width, height, content))
    return frames[0] if len(frames) == 1 else BatchMessage(tuple(frames))


def _parse_binary(data: bytes, arrival_ms: float) -> FrameMessage | BatchMessage:
    if data[:1] == _PACKED_MARK:
        return _parse_packed(data)
    if data[:1] != _PICTURE_MARK:
        return PictureMessage(arrival_ms, data)
    if len(data) < _PICTURE_HEADER.size:
        raise _bad_message("A frame is the byte 1, its time as a little-endian float64, and then a picture.")
    t_ms = _PICTURE_HEADER.unpack_from(data)[1]
    return PictureMessage(t_ms if is_time(t_ms) else None, data[_PICTURE_HEADER.size :])


def _bad_message(message: str) -> SignserveError:
    return SignserveError("bad_message", message)


# From the server.

Request = Literal["configure", "correct"]
Also = Annotated[list[str], Field(description="The vocabulary's other words for the same sign, commonest first.")]
Spelled = Annotated[bool, Field(description="The gloss is a whole fingerspelled word, in capitals, or digits.")]


class Notice(BaseModel):
    code: str
    message: str


Warnings = Annotated[
    list[Notice], Field(exclude_if=lambda notices: not notices, description="Present only if there are any.")
]


class Guess(BaseModel):
    gloss: str
    confidence: float
    also: Also = []
    spelled: Spelled = False


class CaptionMessage(BaseModel):
    type: Literal["partial", "final"]
    index: int
    gloss: str | None
    confidence: float
    start_ms: float
    end_ms: float
    alternatives: list[Guess]
    exit_layer: int | None
    also: Also = []
    spelled: Spelled = False


class Match(BaseModel):
    id: str = Field(description="The phrase's `id`, or else its `signs`.")
    text: str = Field(description="The phrase's `text` with its slots filled, or else the glosses.")
    glosses: list[str] = Field(description="The words that were signed, as the grammar writes them.")
    slots: dict[str, str]
    confidence: float
    start_ms: float
    end_ms: float


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Ready(_Frozen):
    type: Literal["ready"] = "ready"
    protocol: int = 1
    model: str
    fps: Number
    max_frame_bytes: int
    packed_keypoints: bool = True
    max_batch_frames: int = MAX_BATCH_FRAMES
    warnings: Warnings = []


class Ack(_Frozen):
    type: Literal["ack"] = "ack"
    t_ms: Number | None
    dropped: int
    keypoints: dict[str, Any] | None = Field(None, exclude_if=lambda value: value is None)


class Pause(_Frozen):
    type: Literal["pause"] = "pause"


class Unknown(_Frozen):
    """Someone signed, and no sign of the vocabulary fits."""

    type: Literal["unknown"] = "unknown"
    start_ms: float
    end_ms: float
    alternatives: list[Guess] = Field([], description="The likeliest signs or spelled words, best first.")


class MatchMessage(_Frozen):
    """A phrase is over. `match` is None if none of the grammar's fits well enough."""

    type: Literal["match"] = "match"
    match: Match | None
    alternatives: list[Match]


class Configured(_Frozen):
    type: Literal["configured"] = "configured"
    warnings: Warnings = []


class Corrected(_Frozen):
    """A stretch of the stream was taught. `gloss` is as the vocabulary writes it."""

    type: Literal["corrected"] = "corrected"
    id: str
    gloss: str
    warnings: Warnings = []


class Flushed(_Frozen):
    type: Literal["flushed"] = "flushed"


class Rate(_Frozen):
    type: Literal["rate"] = "rate"
    fps: Number


class Hint(_Frozen):
    type: Literal["hint"] = "hint"
    code: str
    message: str


class Error(_Frozen):
    type: Literal["error"] = "error"
    code: str
    message: str
    t_ms: Number | None
    fatal: bool
    request: Request | None = Field(None, exclude_if=lambda value: value is None)  # that it answers

    @classmethod
    def of(
        cls, error: SignserveError, t_ms: float | None = None, *, fatal: bool, request: Request | None = None
    ) -> Self:
        return cls(**error.body()["error"], t_ms=t_ms, fatal=fatal, request=request)


ServerMessage = (
    Ready
    | Ack
    | CaptionMessage
    | MatchMessage
    | Unknown
    | Pause
    | Configured
    | Corrected
    | Flushed
    | Rate
    | Hint
    | Error
)
SERVER_MESSAGES: dict[str, type[ServerMessage]] = {
    name: kind for kind in get_args(ServerMessage) for name in get_args(kind.model_fields["type"].annotation)
}


def parse_server_message(text: bytes | str) -> ServerMessage | None:
    """None for a type that a later release has added."""
    fields = json.loads(text)
    kind = SERVER_MESSAGES.get(fields["type"])
    return kind.model_validate(fields) if kind else None
