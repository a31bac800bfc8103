"""The keypoint file: JSON with the picture's size and a list of frames."""

import json
from collections.abc import Iterable, Sequence
from typing import IO, Any

from signserve.errors import SignserveError
from signserve.jsontext import DEFAULT_DEPTH, is_number
from signserve.keypoints.formats.json_frame import checked_size, frame_parts, parse_frame
from signserve.keypoints.formats.json_reader import JsonReader
from signserve.keypoints.formats.recorded import MAX_FRAMES, RecordedKeypoints, Stepwise, invalid, too_many_frames
from signserve.keypoints.track import Keypoints
from signserve.protocol import Notice

FORMAT_VERSION = 1
_MAX_KEYS = 1000
_KEPT_KEYS = ("format_version", "width", "height", "gloss")
_SHAPE = 'A keypoint file is an object with "width", "height" and a list of "frames".'


def looks_like_json(start: bytes) -> bool:
    return start.lstrip(b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n")[:1] in (b"{", b"[")


def read_json(
    file: IO[bytes], into: RecordedKeypoints, max_depth: int = DEFAULT_DEPTH, max_frames: int = MAX_FRAMES
) -> Stepwise[Any]:
    """Gives the file's "gloss", which a taught example has."""
    reader = JsonReader(file, max_depth)
    if not (yield from reader.take("{")):
        if (yield from reader.take("[")) and not (yield from reader.take("]")):
            yield from reader.value()  # which tells a list of frames from what is no JSON
        raise invalid(_SHAPE)
    head: dict[str, Any] = {}
    keys: list[str] = []
    fault = None
    while not (yield from reader.take("}")):
        if keys:
            yield from reader.expect(",")
        if not isinstance(key := (yield from reader.value()), str) or len(keys) > _MAX_KEYS:
            raise reader.unreadable(f"Expecting one of at most {_MAX_KEYS:,} keys")
        keys.append(key[:40])
        yield from reader.expect(":")
        if key == "frames" and (yield from reader.take("[")):
            head[key] = True
            fault = yield from _read_frames(reader, into, max_frames)
        else:
            value = yield from reader.value()
            head |= {key: value} if key in _KEPT_KEYS else {}
    if (yield from reader.peek()):
        raise reader.unreadable("Extra data")
    _check_head(head, keys)
    if fault or not len(into):
        raise fault or invalid("The keypoint file has no frames.")
    into.width, into.height = checked_size(head.get("width"), head.get("height"))
    return head.get("gloss")


def _read_frames(reader: JsonReader, into: RecordedKeypoints, max_frames: int) -> Stepwise[SignserveError | None]:
    """The first frame's fault, which is held back since a later "format_version" may explain it."""
    fault = None
    number = 0
    while not (yield from reader.take("]")):
        if number:
            yield from reader.expect(",")
        if number >= max_frames:
            raise too_many_frames(max_frames)
        item = yield from reader.value()
        if not fault:
            try:
                frame = parse_frame(item)
            except SignserveError as error:
                fault = invalid(f"Frame {number}: {error}")
            else:
                into.add(*frame)
        number += 1
    return fault


def _check_head(head: dict[str, Any], keys: list[str]) -> None:
    if "frames" not in head and "people" in keys:
        advice = "Send a clip as one .pose file, which pose-format makes of OpenPose's folder, or send the video."
        raise SignserveError("unsupported_layout", f"This is OpenPose's JSON, which holds one frame. {advice}")
    if "frames" not in head:
        raise invalid(f"{_SHAPE} This one has {', '.join(map(json.dumps, keys[:8])) or 'nothing'}.")
    version = head.get("format_version", FORMAT_VERSION)
    if not is_number(version):
        raise invalid('"format_version" must be a number, with no quotes round it.')
    if version != FORMAT_VERSION:
        message = f"The keypoint file has format_version {version!r:.20}; this release reads {FORMAT_VERSION}."
        raise SignserveError("unknown_version", f"{message} Upgrade signserve.")


def write_json(
    frames: Iterable[Keypoints], width: int, height: int, warnings: Sequence[Notice] = (), **more: Any
) -> Stepwise[str]:
    """A keypoint file, a frame at a time."""
    encode = json.JSONEncoder(separators=(",", ":")).encode
    more |= {"warnings": [warning.model_dump() for warning in warnings]} if warnings else {}
    head = encode({**more, "format_version": FORMAT_VERSION, "width": width, "height": height})
    pieces = []
    for frame in frames:
        person = {"person": frame.person} if frame.person else {}
        pieces.append(encode({"t_ms": frame.t_ms, **person, **frame_parts(frame.points)}))
        yield None
    return f'{head[:-1]},"frames":[{",".join(pieces)}]}}'
