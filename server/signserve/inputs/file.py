"""The frames of any accepted file. Its content decides its kind, never its name."""

import os
from collections.abc import Generator
from contextlib import closing
from typing import IO

from signserve.inputs.preparation import RawFrame
from signserve.keypoints.formats.reader import SNIFFED_BYTES, is_keypoint_file, read_keypoints
from signserve.keypoints.formats.recorded import RecordedKeypoints
from signserve.media.frame import FrameSampler
from signserve.media.video import decode_video
from signserve.runtime.stopwatch import Stopwatch
from signserve.schemas import InputOptions, Notice
from signserve.settings import Settings

Frames = Generator[RawFrame | None]

_MAX_KEYPOINT_FPS = 60


class InputFile:
    """`warnings` say what the file lacked, and was assumed."""

    def __init__(self, file: IO[bytes], options: InputOptions, settings: Settings) -> None:
        self.warnings: list[Notice] = []
        self._file = file
        self._options = options
        self._settings = settings
        self._size = max(file.seek(0, os.SEEK_END), 1)
        self._keypoints_done: float | None = None

    @property
    def progress(self) -> float:
        """The share of the frames that have been given."""
        return min(self._file.tell() / self._size, 1) if self._keypoints_done is None else self._keypoints_done

    def frames(self, fps: float, max_seconds: float, stopwatch: Stopwatch) -> Frames:
        """A video's pictures, thinned to `fps` and decoded as they are wanted, or each frame's keypoints.

        A None follows any work that gave no frame, so that the caller can give way or give up.
        """
        self._file.seek(0)
        start = self._file.read(SNIFFED_BYTES)
        self._file.seek(0)
        frames: Frames = (
            self._keypoints(start, max_seconds)
            if is_keypoint_file(start)
            else decode_video(self._file, fps, max_seconds, self._settings.max_pixels)
        )
        with closing(frames):
            while True:
                with stopwatch("decode"):
                    try:
                        frame = next(frames)
                    except StopIteration:
                        return
                yield frame

    def _keypoints(self, start: bytes, max_seconds: float) -> Frames:
        options = self._options
        limits = self._settings.max_json_bytes, self._settings.max_json_depth
        with closing(RecordedKeypoints()) as recorded:
            yield from read_keypoints(self._file, start, recorded, options, *limits)
            recorded.check(max_seconds, spelling=options.reads_spelling)
            self.warnings = recorded.warnings
            sampler = FrameSampler(_MAX_KEYPOINT_FPS)
            for number, people in enumerate(recorded.frames()):
                self._keypoints_done = number / len(recorded)
                yield people if sampler.wants(people[0].t_ms) else None
