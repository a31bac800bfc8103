"""Reads a video's frames, by their own timestamps."""

from collections.abc import Iterator
from typing import IO

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from signserve.errors import SignserveError
from signserve.media.frame import LONGEST_SIDE, Frame, FrameSampler
from signserve.media.truncation import EBML, is_cut_off

# FFmpeg also opens playlists and scripts that name other files or addresses. These hold their own pictures.
_CONTAINERS = "mov,mp4,m4a,3gp,3g2,mj2,matroska,webm,avi,gif,ogg,flv,mpegts,mpeg,asf,yuv4mpegpipe"
_ACCEPTED = "Send a video (MP4, MOV, WebM, MKV, AVI or GIF) or a keypoint file."
_USUAL_FPS = 30
_MAX_FPS = 1000


def read_video(file: IO[bytes], fps: float, max_seconds: float, max_pixels: int) -> Iterator[Frame]:
    """Frames at up to about `fps`, from time 0. Limits are enforced while decoding: headers may be wrong."""
    try:
        with _open(file, max_pixels) as container:
            yield from _frames(container, fps, max_seconds, max_pixels)
    except av.FFmpegError as error:
        message = f"The video is damaged or cut off ({error.strerror}). Save or upload it again."
        raise SignserveError("damaged_video", message) from error


def _open(file: IO[bytes], max_pixels: int) -> InputContainer:
    start = file.read(512)
    file.seek(0)
    if not start:
        raise SignserveError("empty_file", f"The file is empty. {_ACCEPTED}", 400)
    if is_cut_off(file):
        raise SignserveError("damaged_video", "The video is cut off before its end. Save or upload it again.")
    options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none", "max_pixels": str(max_pixels)}
    try:
        return av.open(_Nameless(file), "r", container_options=options, options=options, metadata_errors="ignore")
    except (av.FFmpegError, OSError) as error:
        if start[4:8] == b"ftyp" or start.startswith(EBML):
            raise SignserveError(
                "damaged_video", "The video is cut off or damaged. Save or upload it again."
            ) from error
        raise SignserveError("unsupported_media", f"The file is {_guess(start)}. {_ACCEPTED}", 415) from error


class _Nameless:
    """A file without its name, by which FFmpeg would otherwise guess its kind."""

    def __init__(self, file: IO[bytes]) -> None:
        self.read = file.read
        self.tell = file.tell
        self._file = file

    def seek(self, offset: int, whence: int = 0) -> int:
        try:
            return self._file.seek(offset, whence)
        except (OSError, ValueError, OverflowError):  # a damaged index points outside the file
            return -1


def _guess(start: bytes) -> str:
    text = start.lstrip().lower()
    if text.startswith((b"<!doctype", b"<html")):
        return "a web page, perhaps the error page of a failed download"
    if text.startswith((b"#extm3u", b"ffconcat", b"<?xml", b"<mpd")):
        return "a playlist or a document, which holds no pictures itself"
    if start.startswith((b"\xff\xd8", b"\x89PNG")) or start[8:12] == b"WEBP":
        return "a still picture, and a sign needs movement"
    if start.startswith((b"ID3", b"fLaC")) or start[8:12] == b"WAVE":
        return "sound only"
    return "not a kind of video that can be read"


def _frames(container: InputContainer, fps: float, max_seconds: float, max_pixels: int) -> Iterator[Frame]:
    streams = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
    if not streams:
        raise SignserveError("no_video", f"The file has no pictures; it may be sound only. {_ACCEPTED}")
    stream = streams[0]
    if stream.codec_context is None:
        raise SignserveError("unsupported_media", "The video's codec is unknown. Save it as H.264 or VP9.", 415)
    stream.codec_context.thread_count = 1
    _check_size(stream.width, stream.height, max_pixels)
    pixel_aspect = float(stream.sample_aspect_ratio or 1)
    sampler = FrameSampler(fps)
    reformatter = VideoReformatter()
    first_s = None
    last_s = -np.inf
    for count, frame in enumerate(container.decode(stream)):
        time_s = count / float(stream.average_rate or _USUAL_FPS) if frame.pts is None else frame.time
        first_s = time_s if first_s is None else first_s
        if time_s - first_s > max_seconds or count > max_seconds * _MAX_FPS:
            raise SignserveError("too_long", f"The video is longer than {max_seconds:g} s. Send a shorter part.", 413)
        if time_s > last_s:
            last_s = time_s
            if sampler.wants(t_ms := round((time_s - first_s) * 1000, 1)):
                _check_size(frame.width, frame.height, max_pixels)
                yield _upright(frame, t_ms, pixel_aspect if 0.25 <= pixel_aspect <= 4 else 1, reformatter)
    if first_s is None:
        raise SignserveError("damaged_video", "The video has no frames; it may be cut off. Save or upload it again.")


def _check_size(width: int, height: int, max_pixels: int) -> None:
    if width * height > max_pixels:
        message = f"The video is {width}×{height}, more than {max_pixels:,} pixels. Reduce its resolution."
        raise SignserveError("too_large", message, 413)


def _upright(frame: av.VideoFrame, t_ms: float, pixel_aspect: float, reformatter: VideoReformatter) -> Frame:
    width, height = max(round(frame.width * pixel_aspect), 1), frame.height
    scale = min(1, LONGEST_SIDE / max(width, height))
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    pixels = reformatter.reformat(frame, *size, "rgb24", threads=1).to_ndarray()
    turns = round(frame.rotation / 90) % 4
    if turns % 2:
        width, height = height, width
    return Frame(t_ms, np.ascontiguousarray(np.rot90(pixels, turns), np.uint8), width, height)
