"""Reads JSON from anyone, within limits on its depth and on the memory that it takes."""

import gc
import json
from typing import Any, TypeGuard

from pydantic_core import from_json

from signserve.errors import SignserveError

DEFAULT_DEPTH = 32  # a keypoint file needs 5
_MAX_TIME_MS = 1e15
_MIN_LENGTH_A_LIST = 6  # as in `[0,0],`
_FEW_LISTS = 1 << 16


def load_json(content: bytes | str, max_depth: int = DEFAULT_DEPTH, few_lists: int = _FEW_LISTS) -> Any:
    """In UTF-8, 16 or 32, with or without a byte-order mark. Up to `few_lists` brackets may be at any density."""
    try:
        text = content if isinstance(content, str) else content.decode(json.detect_encoding(content))
        check_density(text, few_lists)
        value = from_json(text.encode())
    except ValueError as error:
        raise too_deep(max_depth) if "recursion limit" in str(error) else unreadable(error) from error
    check_depth(value, max_depth)
    return value


def check_density(text: str, few_lists: int = _FEW_LISTS) -> None:
    """An empty list takes twenty times the memory of its text."""
    if len(text) > few_lists and text.count("[") + text.count("{") > max(len(text) // _MIN_LENGTH_A_LIST, few_lists):
        raise SignserveError("bad_json", "The JSON is little but empty lists or objects.")


def check_depth(value: Any, max_depth: int, within: int = 0) -> None:
    """Of a value that is `within` so many lists or objects."""
    level = [value]
    for _ in range(max_depth - within):
        if not (level := gc.get_referents(*level)):  # all that they hold, eight times as fast as a comprehension
            return
    if not {list, dict}.isdisjoint(map(type, level)):
        raise too_deep(max_depth)


def unreadable(cause: object) -> SignserveError:
    return SignserveError("bad_json", f"The JSON cannot be read: {cause}.")


def too_deep(max_depth: int) -> SignserveError:
    return SignserveError("bad_json", f"The JSON is nested too deeply: more than {max_depth} levels.")


def is_time(value: Any) -> TypeGuard[float]:
    return is_number(value) and abs(value) < _MAX_TIME_MS


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
