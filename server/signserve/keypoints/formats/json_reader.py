"""Reads a large JSON document a value at a time.

`load_json` would hold all of it, and Python's lock meanwhile. ijson refuses the NaN that Python writes for a gap.
"""

import codecs
import json
import re
from functools import partial
from itertools import chain
from typing import IO, Any

from signserve.errors import SignserveError
from signserve.jsontext import check_density, check_depth, too_deep, unreadable
from signserve.keypoints.formats.recorded import Stepwise

MAX_VALUE_LENGTH = 1 << 20  # characters; a frame with several people's whole faces takes a fifth of this
_CHUNK_BYTES = 1 << 18
_SPACE = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder()


class JsonReader:
    """In UTF-8, 16 or 32, with or without a byte-order mark. The caller walks the outer objects and lists."""

    def __init__(self, file: IO[bytes], max_depth: int) -> None:
        self._max_depth = max_depth
        chunks = chain([start := file.read(4)], iter(partial(file.read, _CHUNK_BYTES), b""))
        self._chunks = codecs.iterdecode(chunks, json.detect_encoding(start), "surrogatepass")
        self._text = ""
        self._depth = 0
        self._place = 0
        self._dropped = 0  # characters before `_text`
        self._ended = False

    def peek(self) -> Stepwise[str]:
        """The next character that is not a space, or none at the end."""
        while True:
            self._place = _SPACE.match(self._text, self._place).end()  # type: ignore[union-attr]
            if self._ended or len(self._text) - self._place > MAX_VALUE_LENGTH:
                return self._text[self._place : self._place + 1]
            yield None
            try:
                chunk = next(self._chunks, "")
            except UnicodeError as error:
                raise unreadable(f"{error}. Save it as UTF-8") from error
            self._ended = not chunk
            self._dropped += self._place
            self._text = self._text[self._place :] + chunk
            self._place = 0

    def take(self, mark: str) -> Stepwise[bool]:
        """Passes a bracket, a comma or a colon, if it is next."""
        if (yield from self.peek()) != mark:
            return False
        self._place += 1
        self._depth += (mark in "[{") - (mark in "]}")
        return True

    def expect(self, mark: str) -> Stepwise[None]:
        if not (yield from self.take(mark)):
            raise self.unreadable(f"Expecting {mark!r}")

    def value(self) -> Stepwise[Any]:
        yield None
        yield from self.peek()
        start = self._place
        try:
            value, self._place = _DECODER.raw_decode(self._text, start)
        except RecursionError as error:
            raise too_deep(self._max_depth) from error
        except json.JSONDecodeError as error:
            if error.pos - start > MAX_VALUE_LENGTH / 2 or (not self._ended and "Unterminated" in error.msg):
                raise _too_large() from error
            self._place = error.pos
            raise self.unreadable(error.msg) from error
        except ValueError as error:
            raise self.unreadable(str(error)) from error
        if self._place - start > MAX_VALUE_LENGTH:
            raise _too_large()
        check_density(self._text[start : self._place])
        check_depth(value, self._max_depth, self._depth)
        return value

    def unreadable(self, cause: str) -> SignserveError:
        return unreadable(f"{cause}, at character {self._dropped + self._place:,}")


def _too_large() -> SignserveError:
    message = f"A frame, or any value beside the frames, may have {MAX_VALUE_LENGTH:,} characters."
    return SignserveError("too_large", f"{message} Leave out all but the keypoints.", 413)
