"""A decoded video frame as a player shows it: upright RGB, with square pixels."""

import struct

import av
import cv2
import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter

from signserve.media.frame import LONGEST_SIDE, Frame, Pixels

# FFmpeg's numbers for colour matrices. Its scaler refuses all but these, and BT.2020's is near the rest but YCgCo.
_CONVERTIBLE = {0, 1, 2, 4, 5, 6, 7, 9}
_YCGCO = {8, 16, 17}
_FROM_YCGCO = np.array([[1, -1, 1, 0], [1, 1, 0, -128], [1, -1, -1, 256]], np.float32)
_MAX_PIXEL_ASPECT = 4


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
        self._flips = (slice(None, None, -1 if down < 0 else 1), slice(None, None, -1 if across < 0 else 1))

    def __call__(self, frame: av.VideoFrame, t_ms: float) -> Frame:
        width, height = max(round(frame.width * self._pixel_aspect), 1), frame.height
        scale = min(1, LONGEST_SIDE / max(width, height))
        size = max(round(width * scale), 1), max(round(height * scale), 1)
        if frame.interlaced_frame:  # one field, since the other's lines comb whatever moves
            pixels = np.asarray(cv2.resize(self._rgb(frame, size[0], frame.height)[::2], size), np.uint8)
        else:
            pixels = self._rgb(frame, *size)
        if self._transposed:
            pixels = pixels.swapaxes(0, 1)
            width, height = height, width
        return Frame(t_ms, np.ascontiguousarray(pixels[self._flips]), width, height)

    def _rgb(self, frame: av.VideoFrame, width: int, height: int) -> Pixels:
        stand_in = None if frame.colorspace in _CONVERTIBLE else Colorspace.BT2020
        if frame.colorspace in _YCGCO:
            planes = self._reformatter.reformat(frame, width, height, "yuvj444p", stand_in, stand_in, threads=1)
            return np.asarray(cv2.transform(np.dstack(list(planes.to_ndarray())), _FROM_YCGCO), np.uint8)
        rgb = self._reformatter.reformat(frame, width, height, "rgb24", stand_in, stand_in, threads=1)
        return np.asarray(rgb.to_ndarray(), np.uint8)
