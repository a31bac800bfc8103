"""What both ends of a stream must agree on."""

import struct

VERSION = 1
PICTURE_MARK = b"\x01"
PICTURE_HEADER = struct.Struct("<cd")  # the mark, and the capture time in milliseconds


def picture_message(t_ms: float, picture: bytes) -> bytes:
    return PICTURE_HEADER.pack(PICTURE_MARK, t_ms) + picture


def stream_url(server_url: str) -> str:
    return f"{server_url.rstrip('/').replace('http', 'ws', 1)}/stream"
