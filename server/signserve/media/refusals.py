"""Names what was sent in a video's or a frame's place, and says what to send."""

from signserve.errors import SignserveError

ACCEPTED = "Send a video (MP4, MOV, WebM, MKV, AVI or GIF) or a keypoint file."
SNIFFED_BYTES = 1 << 20  # a recorder begins a cluster every few seconds

_CLUSTER = b"\x1f\x43\xb6\x75"
_STILL_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"mif1", b"avif")
_CONVERT = "Make a video of it, as with `ffmpeg -framerate 30 -i %03d.jpg clip.mp4`, or send the frames to /stream."


def _unsupported(what: str, advice: str = ACCEPTED) -> SignserveError:
    return SignserveError("unsupported_media", f"The file is {what}. {advice}", 415)


def still_picture() -> SignserveError:
    return _unsupported("a still picture, and a sign needs movement")


def is_photograph(start: bytes) -> bool:
    """HEIC and AVIF, which are MP4 files to FFmpeg."""
    return start[4:8] == b"ftyp" and start[8:12] in _STILL_BRANDS


def not_a_video(start: bytes) -> SignserveError:
    text = start[:512].lstrip().lower()
    is_webp = start[8:12] == b"WEBP"
    if text.startswith((b"<!doctype", b"<html")):
        return _unsupported("a web page, perhaps the error page of a failed download")
    if text.startswith((b"#extm3u", b"ffconcat", b"<?xml", b"<mpd")):
        return _unsupported("a playlist or a document, which holds no pictures itself")
    if text.startswith(b"data:"):
        return _unsupported("a data URL", "Send the video's own bytes, such as a Blob, with no base64.")
    if (is_webp and b"ANIM" in start[:64]) or (start.startswith(b"\x89PNG") and b"acTL" in start[:512]):
        return _unsupported(f"an animated {'WebP' if is_webp else 'PNG'}", "Save it as a GIF, an MP4 or a WebM.")
    if is_webp or start.startswith((b"\xff\xd8", b"\x89PNG", b"BM", b"II*\0", b"MM\0*")):
        return still_picture()
    if start.startswith((b"ID3", b"fLaC")) or start[8:12] == b"WAVE":
        return _unsupported("sound only")
    if start.startswith(b"PK\x03\x04"):
        if b".npy" in start[:512]:
            return _unsupported("a NumPy archive (.npz)", "Send the one array of keypoints, from `numpy.save`.")
        return _unsupported("a ZIP archive", f"Does it hold a clip's frames? {_CONVERT}")
    if start[:1] == b"\x80" and start[1:2] in b"\x02\x03\x04\x05":
        return _unsupported("a Python pickle, which is never opened", "Save the keypoints with `numpy.save`.")
    if start[4:8] in (b"moof", b"styp") or _CLUSTER in start:
        advice = "Join all of MediaRecorder's chunks, from the first, and send them as one file."
        return _unsupported("a later chunk of a recording, without the header that is in the first", advice)
    return _unsupported("not a kind of video that can be read")
