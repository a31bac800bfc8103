"""Reads and writes small videos."""

import io
from fractions import Fraction

import av
import cv2
import numpy as np

from signserve.media.video import read_video


def frames_of(source, fps=1000, max_seconds=60, max_pixels=1 << 24):
    content = source if isinstance(source, bytes) else source.read_bytes()
    return list(read_video(io.BytesIO(content), fps, max_seconds, max_pixels))


def pictures_of(source, fps=1000):
    return [frame.pixels for frame in frames_of(source, fps)]


def encode(pictures, fps=25, container="mp4", codec="libx264", times_ms=None, prepare=None, options=None, sound=False):
    file = io.BytesIO()
    with av.open(file, "w", format=container, options=options or {}) as output:
        stream = output.add_stream(
            codec, rate=fps, options={"preset": "ultrafast", "crf": "18"} if codec == "libx264" else {}
        )
        stream.height, stream.width = (side // 2 * 2 for side in pictures[0].shape[:2])
        stream.pix_fmt = "yuv420p"
        if times_ms:
            stream.codec_context.time_base = Fraction(1, 1000)
        if sound:
            track = output.add_stream("aac", rate=8000, layout="mono")
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * len(pictures) // fps), np.float32), "fltp", "mono")
            silence.sample_rate = 8000
        if prepare:
            prepare(stream)
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture[: stream.height, : stream.width]), "rgb24")
            if times_ms:
                frame.pts, frame.time_base = times_ms[number], Fraction(1, 1000)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
        if sound:
            output.mux([*track.encode(silence), *track.encode()])
    return file.getvalue()


def jpeg(picture):
    return cv2.imencode(".jpg", picture[..., ::-1])[1].tobytes()


def empty_room(count=10):
    return [np.full((240, 320, 3), 120, np.uint8)] * count
