"""Decodes and encodes one camera frame."""

import io
import warnings

import cv2
import numpy as np
from PIL import Image

from signserve.errors import SignserveError
from signserve.media.frame import Frame, Pixels
from signserve.protocol import DATA_URL_AS_FRAME

_LONGEST_SIDE = 1280  # larger pictures are reduced to about this; the networks see crops of 256 pixels at most
_REDUCTIONS = {1: 0, 2: cv2.IMREAD_REDUCED_GRAYSCALE_2, 4: cv2.IMREAD_REDUCED_GRAYSCALE_4}  # the flags without a colour

cv2.setNumThreads(0)  # streams already run side by side, one to a core
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # `max_pixels` is the limit here


def read_image(content: bytes, t_ms: float, max_pixels: int) -> Frame:
    """A JPEG, PNG or WebP, turned upright by its EXIF tag. Its size is checked before it is decoded."""
    unreadable = SignserveError("bad_frame", "The frame is not a whole JPEG, PNG or WebP picture.")
    too_large = SignserveError("too_large", f"The frame has more than {max_pixels:,} pixels; 640×480 is enough.", 413)
    if content.startswith(b"data:"):
        raise SignserveError("bad_frame", DATA_URL_AS_FRAME)
    try:
        with Image.open(io.BytesIO(content), formats=("JPEG", "PNG", "WEBP")) as header:
            width, height = header.size
        if width * height > max_pixels:
            raise too_large
        factor = max(n for n in _REDUCTIONS if n == 1 or max(width, height) / n >= _LONGEST_SIDE * 0.75)
        pixels = cv2.imdecode(np.frombuffer(content, np.uint8), _REDUCTIONS[factor] | cv2.IMREAD_COLOR_RGB)
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, ValueError, cv2.error) as error:
        raise unreadable from error
    if pixels is None:
        raise unreadable
    if (pixels.shape[1] > pixels.shape[0]) != (width > height):
        width, height = height, width
    return Frame(t_ms, np.asarray(pixels, np.uint8), width, height)


def as_frame(pixels: Pixels, t_ms: float) -> Frame:
    """A caller's own array, checked, and reduced to what the tracker can use."""
    pixels = np.asarray(pixels)
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3 or not pixels.size:
        message = f"A picture is a (height, width, 3) array of uint8 RGB, not {pixels.shape} of {pixels.dtype}."
        raise SignserveError("bad_frame", message)
    height, width = pixels.shape[:2]
    if (scale := _LONGEST_SIDE / max(width, height)) < 1:
        size = max(round(width * scale), 1), max(round(height * scale), 1)
        pixels = np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)
    return Frame(t_ms, np.ascontiguousarray(pixels), width, height)


def write_jpeg(pixels: Pixels, quality: int = 85) -> bytes:
    picture = cv2.cvtColor(as_frame(pixels, 0).pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
