"""The recordings in a file, by their own headers' lengths.

FFmpeg would read only the first of several that were joined byte by byte, and of one that is cut off, the part that
is there; both in silence.
"""

import os
import struct
from collections.abc import Iterator
from typing import IO

from signserve.errors import SignserveError

EBML = b"\x1a\x45\xdf\xa3"
_SEGMENT = b"\x18\x53\x80\x67"
_MAX_BOXES = 100_000
_HEAD_BYTES = 256


class Segment:
    """A stretch of a file, as a file. It has no name, by which FFmpeg would otherwise guess its kind."""

    def __init__(self, file: IO[bytes], start: int, end: int) -> None:
        self._file = file
        self._start = start
        self._size = end - start
        self._place = 0

    def read(self, count: int) -> bytes:
        if self._place >= self._size:
            return b""
        self._file.seek(self._start + self._place)
        content = self._file.read(min(count, self._size - self._place))
        self._place += len(content)
        return content

    def tell(self) -> int:
        return self._place

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        place = offset + (0, self._place, self._size)[whence]
        if not 0 <= place < 1 << 62:  # a damaged index points outside the file
            return -1
        self._place = place
        return place


def segments(file: IO[bytes]) -> Iterator[Segment]:
    """For MP4, MOV, Matroska, WebM and AVI. Any other file is one, as is a live recording, which gives no length."""
    size = file.seek(0, os.SEEK_END)
    start = 0
    while start < size:
        end = _end(file, start, size)
        if end is not None and end > size:
            raise SignserveError("damaged_video", "The video is cut off before its end. Save or upload it again.")
        if end is None or not _begins_a_segment(_head(file, end)):
            end = size
        yield Segment(file, start, end)
        start = end


def _head(file: IO[bytes], start: int) -> bytes:
    file.seek(start)
    return file.read(_HEAD_BYTES)


def _begins_a_segment(head: bytes) -> bool:
    return head[4:8] == b"ftyp" or head.startswith(EBML) or head[8:12] == b"AVI "


def _end(file: IO[bytes], start: int, size: int) -> int | None:
    """Of the recording that begins at `start`, if one does and it says."""
    head = _head(file, start)
    if head[4:8] == b"ftyp":
        return _end_of_boxes(file, start, size)
    if head.startswith(EBML) and (place := head.find(_SEGMENT) + len(_SEGMENT)) > len(_SEGMENT):
        width = 9 - int.from_bytes(head[place : place + 1]).bit_length()  # a length's width is in its leading zeros
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(head[place : place + width]) & unknown
        return start + place + width + length if width <= 8 and length < unknown else None
    if head[8:12] == b"AVI " and 0 < (length := int.from_bytes(head[4:8], "little")) < 0xFFFFFFFF:
        # Some writers count the first 8 bytes in the length.
        return size if start + length <= size <= start + length + 8 else start + length + 8
    return None


def _end_of_boxes(file: IO[bytes], start: int, size: int) -> int:
    place = start
    has_header = False
    for _ in range(_MAX_BOXES):
        file.seek(place)
        if len(head := file.read(16)) < 16:
            break
        short, kind, long = struct.unpack(">I4sQ", head)
        length = long if short == 1 else short
        if kind == b"ftyp" and has_header:
            return place
        if length < 8 or place + length > size:
            is_essential = length >= 8 and kind in (b"mdat", b"moov", b"moof")  # some phones append data of their own
            return place + length if is_essential else size
        has_header |= kind == b"moov"
        place += length
    return size
