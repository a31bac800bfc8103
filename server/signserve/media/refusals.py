"""Refuses what was sent in a video's place, and says what to send."""

from signserve.errors import SignserveError

ACCEPTED = "Send a video (MP4, MOV, WebM, MKV, AVI or GIF) or a keypoint file (JSON, .pose, .npy, CSV or Parquet)."
SNIFFED_BYTES = 1 << 20  # a recorder begins a cluster every few seconds

_CLUSTER = b"\x1f\x43\xb6\x75"
_STILL_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"mif1", b"avif")


def _unsupported(what: str, advice: str = ACCEPTED) -> SignserveError:
    return SignserveError("unsupported_media", f"The file is {what}. {advice}", 415)


def still_picture() -> SignserveError:
    return _unsupported("a still picture, and a sign needs movement")


def is_photograph(start: bytes) -> bool:
    """HEIC and AVIF, which are MP4 files to FFmpeg."""
    return start[4:8] == b"ftyp" and start[8:12] in _STILL_BRANDS


def not_a_video(start: bytes) -> SignserveError:
    """Only what its sender would take for a video is named."""
    if start[:512].lstrip().lower().startswith((b"<!doctype", b"<html")):
        return _unsupported("a web page, perhaps the error page of a failed download")
    if start[4:8] in (b"moof", b"styp") or _CLUSTER in start:
        advice = "Join all of MediaRecorder's chunks, from the first, and send them as one file."
        return _unsupported("a later chunk of a recording, without the header that is in the first", advice)
    return _unsupported("not a kind of video or keypoint file that can be read")
