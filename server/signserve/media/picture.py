"""A decoded video frame as a player shows it: upright RGB, with square pixels."""

import math
import struct
from functools import partial

import av
import cv2
import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter

from signserve.media.frame import Frame, Pixels

# FFmpeg's numbers for colour matrices. Its scaler refuses all but these, and BT.2020's is near the rest but YCgCo.
_CONVERTIBLE = {0, 1, 2, 4, 5, 6, 7, 9}
_YCGCO = {8, 16, 17}
_FROM_YCGCO = np.array([[1, -1, 1, 0], [1, 1, 0, -128], [1, -1, -1, 256]], np.float32)
_MAX_PIXEL_ASPECT = 4
_LONGEST_SIDE = 2048  # reducing a smaller picture would cost more than it saves
_FLIP_CODES = {(True, False): 1, (False, True): 0, (True, True): -1}  # OpenCV's, for across and down


class Display:
    """For the frames of one track. Its first frame says how to turn them all."""

    def __init__(self, stream: av.VideoStream, first: av.VideoFrame) -> None:
        aspect = float(stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1)
        self._pixel_aspect = aspect if 1 / _MAX_PIXEL_ASPECT <= aspect <= _MAX_PIXEL_ASPECT else 1
        self._reformatter = VideoReformatter()
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = struct.unpack_from("5i", bytes(matrix)) if matrix else (1, 0, 0, 0, 1)
        self._transposed = abs(b) > abs(a)
        across, down = (c, b) if self._transposed else (a, d)
        self._flip = _FLIP_CODES.get((across < 0, down < 0))

    def __call__(self, frame: av.VideoFrame, t_ms: float) -> Frame:
        width, height = max(round(frame.width * self._pixel_aspect), 1), frame.height
        factor = math.ceil(max(width, height) / _LONGEST_SIDE)
        size = max(width // factor, 1), max(height // factor, 1)
        # One field of an interlaced frame, since the other's lines comb whatever moves.
        pixels: cv2.typing.MatLike = self._rgb(frame)[:: 1 + frame.interlaced_frame]
        if pixels.shape[1::-1] != size:
            pixels = cv2.resize(pixels, size)
        if self._transposed:
            pixels = cv2.transpose(pixels)
            width, height = height, width
        if self._flip is not None:
            pixels = cv2.flip(pixels, self._flip)
        return Frame(t_ms, np.ascontiguousarray(pixels, np.uint8), width, height)

    def _rgb(self, frame: av.VideoFrame) -> Pixels:
        """At its own size, since FFmpeg takes seven times as long if it scales too."""
        stand_in = None if frame.colorspace in _CONVERTIBLE else Colorspace.BT2020
        convert = partial(self._reformatter.reformat, src_colorspace=stand_in, dst_colorspace=stand_in, threads=1)
        if frame.colorspace in _YCGCO:
            planes = convert(frame, format="yuvj444p").to_ndarray()
            return np.asarray(cv2.transform(np.dstack(list(planes)), _FROM_YCGCO), np.uint8)
        return np.asarray(convert(frame, format="rgb24").to_ndarray(), np.uint8)
