"""Whether a video file is shorter than its own headers say. FFmpeg would read the part that is there, in silence."""

import os
import struct
from typing import IO

EBML = b"\x1a\x45\xdf\xa3"
_SEGMENT = b"\x18\x53\x80\x67"
_MAX_BOXES = 100_000


def is_cut_off(file: IO[bytes]) -> bool:
    """For MP4, MOV, Matroska, WebM and AVI. A live recording gives no length, and is taken as it is."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    start = file.read(256)
    try:
        if start[4:8] == b"ftyp":
            return _boxes_overrun(file, size)
        if start.startswith(EBML) and (place := start.find(_SEGMENT)) > 0:
            return _segment_overruns(start[place + 4 :], size - place - 4)
        if start.startswith(b"RIFF") and start[8:12] == b"AVI ":
            return size < int.from_bytes(start[4:8], "little") < 0xFFFFFFFF
        return False
    finally:
        file.seek(0)


def _boxes_overrun(file: IO[bytes], size: int) -> bool:
    place = 0
    for _ in range(_MAX_BOXES):
        file.seek(place)
        if len(head := file.read(16)) < 16:
            break
        short, kind, long = struct.unpack(">I4sQ", head)
        length = long if short == 1 else short
        if length < 8 or place + length > size:
            return length >= 8 and kind in (b"mdat", b"moov", b"moof")  # some phones append data of their own
        place += length
    return False


def _segment_overruns(head: bytes, left: int) -> bool:
    width = 9 - int.from_bytes(head[:1]).bit_length()  # a length's own width is in its leading zeros
    unknown = (1 << 7 * width) - 1
    return width <= 8 and left - width < int.from_bytes(head[:width]) & unknown < unknown
