"""Reads JSON from anyone, and refuses what would be costly to parse before it is parsed."""

import json
from typing import Any, TypeGuard

from pydantic_core import from_json

from signserve.errors import SignserveError

DEFAULT_DEPTH = 32  # a keypoint file needs 5
_MAX_TIME_MS = 1e15
_ONE_KIND = bytes.maketrans(b"{}", b"[]")
_ALL_ELSE = bytes(set(range(256)) - set(b'[]{}"'))
_MIN_BYTES_A_LIST = 6  # as in `[0,0],`


def load_json(content: bytes | str, max_depth: int = DEFAULT_DEPTH) -> Any:
    """In UTF-8, 16 or 32, with or without a byte-order mark."""
    try:
        text = content if isinstance(content, str) else content.decode(json.detect_encoding(content), "surrogatepass")
        check_shape(text.encode(errors="surrogatepass"), max_depth)
        return json.loads(text)
    except RecursionError as error:
        raise too_deep(max_depth) from error
    except ValueError as error:
        raise _unreadable(error) from error


def load_message(text: str, max_depth: int) -> Any:
    """For a stream's frames, whose many numbers this parser reads four times as fast as the standard one."""
    check_shape(utf8 := text.encode(errors="replace"), max_depth)
    try:
        return from_json(utf8)
    except ValueError as error:
        raise _unreadable(error) from error


def _unreadable(error: ValueError) -> SignserveError:
    return SignserveError("bad_json", f"The JSON cannot be read: {error}.")


def check_shape(utf8: bytes, max_depth: int, within: int = 0) -> None:
    """Of a value that is `within` so many lists or objects."""
    marks = utf8.replace(b"\\\\", b"").replace(b'\\"', b"").translate(_ONE_KIND, _ALL_ELSE).replace(b'""', b"")
    brackets = b"".join(marks.split(b'"', 1 << 16)[::2])  # without those in strings
    lists = brackets.count(b"[")
    for _ in range(max_depth - within):
        if brackets == (brackets := brackets.replace(b"[]", b"")):  # each round takes off the innermost level
            break
    if b"[]" in brackets or brackets.count(b"[") > max_depth - within:
        raise too_deep(max_depth)
    if lists > max(len(utf8) // _MIN_BYTES_A_LIST, 1 << 16):
        raise SignserveError("bad_json", "The JSON is little but empty lists or objects. Send a keypoint file.")


def too_deep(max_depth: int) -> SignserveError:
    return SignserveError("bad_json", f"The JSON is nested too deeply: more than {max_depth} levels.")


def is_time(value: Any) -> TypeGuard[float]:
    return is_number(value) and abs(value) < _MAX_TIME_MS


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
