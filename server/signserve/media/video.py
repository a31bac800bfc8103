"""Reads a video's frames, by their own timestamps."""

import math
import os
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import ExitStack, suppress
from itertools import islice
from typing import IO

import av
from av.container import InputContainer

from signserve.errors import SignserveError
from signserve.media import refusals
from signserve.media.clock import VideoClock
from signserve.media.frame import Frame, FrameSampler
from signserve.media.picture import Display
from signserve.media.segments import EBML, Segment, segments

# FFmpeg also opens playlists and scripts that name other files or addresses. These hold their own pictures.
_CONTAINERS = "mov,mp4,m4a,3gp,3g2,mj2,matroska,webm,avi,gif,ogg,flv,mpegts,mpeg,asf,yuv4mpegpipe"
_STAMPED_AS_DECODED = ("avi", "asf")  # a frame's `pts` there is a guess, and with B-frames out of order
_MAX_BROADCAST_GAP_S = 10  # in the formats whose times may jump, as FFmpeg's own tools have it
_PACKETS_TO_COMPARE = 200
_MIN_LENGTH_MS = 10
_BRAND_BYTES = 12


def read_video(file: IO[bytes], fps: float, max_seconds: float, max_pixels: int) -> Iterator[Frame]:
    """Frames at up to about `fps`, timed as a player counts."""
    return filter(None, decode_video(file, fps, max_seconds, max_pixels))


def decode_video(file: IO[bytes], fps: float, max_seconds: float, max_pixels: int) -> Generator[Frame | None]:
    """As `read_video`, with a None after any work that gave no frame, so that the caller can give way or give up."""
    start = file.read(_BRAND_BYTES)
    if not start:
        raise SignserveError("empty_file", f"The file is empty. {refusals.ACCEPTED}", 400)
    if refusals.is_photograph(start):
        raise refusals.still_picture()
    decoder = _Decoder(fps, max_seconds, max_pixels)
    try:
        for segment in segments(file):
            yield from decoder.frames(segment)
    except av.FFmpegError as error:
        message = f"The video is damaged or cut off ({error.strerror}). Save or upload it again."
        raise SignserveError("damaged_video", message) from error
    decoder.check_end()


def frame_rate(file: IO[bytes]) -> float | None:
    """The mean rate that a video's header gives, or None for any other file."""
    with suppress(SignserveError, av.FFmpegError), _open(Segment(file, 0, file.seek(0, os.SEEK_END))) as container:
        return float(_largest_that_moves(container).average_rate or 0) or None
    return None


class _Decoder:
    """Limits are enforced while decoding, since headers may be wrong."""

    def __init__(self, fps: float, max_seconds: float, max_pixels: int) -> None:
        self._max_seconds = max_seconds
        self._max_pixels = max_pixels
        self._sampler = FrameSampler(fps)
        self._clock = VideoClock(max_seconds)
        self._decoded = 0
        self._first: Frame | None = None  # held back until a later frame shows that this is no still picture
        self._moves = False

    def frames(self, segment: Segment) -> Iterator[Frame | None]:
        with ExitStack() as stack:
            container = stack.enter_context(_open(segment))
            stream = self._main_track(container)
            seems_too_long = (container.duration or 0) > self._max_seconds * av.time_base
            if seems_too_long:
                yield from self._check_length(container, stream)
            if seems_too_long or len(container.streams.video) > 1:  # some packets were read, so it starts again
                index = container.streams.video.index(stream)
                container = stack.enter_context(_open(segment))
                stream = container.streams.video[index]
            stream.codec_context.thread_count = 1
            stream.codec_context.options = {"max_pixels": str(2 * self._max_pixels)}  # `_check_size` explains first
            _begin(self._clock, container)
            by_dts = container.format.name in _STAMPED_AS_DECODED
            display = None
            for packet in container.demux(stream):
                for frame in packet.decode():
                    self._check_size(frame.width, frame.height)
                    self._decoded += 1
                    display = display or Display(stream, frame)
                    time_s = self._clock(_seconds(frame.dts if by_dts else frame.pts, stream))
                    if time_s is not None:
                        yield from self._sample(display, frame, round(1000 * time_s, 1))
                yield None

    def check_end(self) -> None:
        if not self._decoded:
            raise SignserveError(
                "damaged_video", "The video has no frames; it may be cut off. Save or upload it again."
            )
        if not self._moves:
            raise refusals.still_picture() if self._decoded == 1 else self._clock.too_fast()

    def _sample(self, display: Display, frame: av.VideoFrame, t_ms: float) -> Iterator[Frame]:
        if self._first:
            if t_ms - self._first.t_ms < _MIN_LENGTH_MS:
                return
            yield self._first
            self._first = None
            self._moves = True
        if not self._sampler.wants(t_ms):
            return
        if self._moves:
            yield display(frame, t_ms)
        else:
            self._first = display(frame, t_ms)

    def _main_track(self, container: InputContainer) -> av.VideoStream:
        stream = _largest_that_moves(container)
        if stream.codec_context is None:
            raise SignserveError("unsupported_media", "The video's codec is unknown. Save it as H.264 or VP9.", 415)
        self._check_size(stream.width, stream.height)
        return stream

    def _check_length(self, container: InputContainer, stream: av.VideoStream) -> Iterator[None]:
        """By the packets, with nothing decoded. The header's length may be the sound's, or wrong."""
        _begin(clock := VideoClock(self._max_seconds), container)
        for packet in container.demux(stream):
            if packet.dts is not None:
                clock(_seconds(packet.dts, stream))
            yield None

    def _check_size(self, width: int, height: int) -> None:
        if width * height > self._max_pixels:
            message = f"The video is {width}×{height}, more than {self._max_pixels:,} pixels. Reduce its resolution."
            raise SignserveError("too_large", message, 413)


def _open(segment: Segment) -> InputContainer:
    # FFmpeg would decode a frame of every track as it opens a file, and keep them all, so it is allowed no codec.
    options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none", "codec_whitelist": "none"}
    segment.seek(0)
    try:
        return av.open(segment, "r", container_options=options, metadata_errors="ignore")
    except (av.FFmpegError, OSError) as error:
        segment.seek(0)
        start = segment.read(refusals.SNIFFED_BYTES)
        if start[4:8] == b"ftyp" or start.startswith(EBML):
            message = "The video is cut off or damaged. Save or upload it again."
            raise SignserveError("damaged_video", message) from error
        raise refusals.not_a_video(start) from error


def _largest_that_moves(container: InputContainer) -> av.VideoStream:
    """Of the video tracks, since the first may be a cover or a thumbnail."""
    streams = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
    if not streams:
        raise SignserveError("no_video", f"The file has no pictures; it may be sound only. {refusals.ACCEPTED}")
    if len(streams) == 1:
        return streams[0]
    packets = islice(container.demux(*streams), _PACKETS_TO_COMPARE)
    counts = Counter(packet.stream_index for packet in packets if packet.size)
    moving = [stream for stream in streams if 3 * counts[stream.index] >= max(counts.values(), default=0)]
    return max(moving, key=lambda stream: stream.width * stream.height if stream.codec_context else 0)


def _begin(clock: VideoClock, container: InputContainer) -> None:
    start_s = None if container.start_time is None else container.start_time / av.time_base
    may_jump = container.format.name in ("mpegts", "mpeg")
    clock.begin_segment(start_s if len(container.streams) > 1 else None, _MAX_BROADCAST_GAP_S if may_jump else math.inf)


def _seconds(stamp: int | None, stream: av.VideoStream) -> float | None:
    base = stream.time_base
    return None if stamp is None or base is None else stamp * base.numerator / base.denominator
