"""Any accepted file to a keypoint track. Its content decides its kind, never its name."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import cache
from typing import IO

from signserve.errors import SignserveError
from signserve.jsontext import load_json
from signserve.keypoints.json_format import MAX_FRAMES, looks_like_json, parse_track
from signserve.keypoints.pose_format import looks_like_pose, parse_pose
from signserve.keypoints.track import Keypoints, Track
from signserve.media.frame import Frame
from signserve.media.video import read_video
from signserve.runtime.providers import choose_provider
from signserve.runtime.steps import Steps, run_steps
from signserve.service.settings import Settings
from signserve.service.stopwatch import Stopwatch
from signserve.tracking.extractors import extractor_factory
from signserve.tracking.tracker import FPS


class TrackReader:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.provider = choose_provider(settings.device)
        self.new_extractor = extractor_factory(
            settings.extractor, settings.cache_dir, self.provider.name, settings.networks
        )

    def read(self, file: IO[bytes], mirrored: bool = False) -> Track:
        """A clip's keypoints."""
        return run_steps(self.reading(file, mirrored, Stopwatch()))

    def reading(self, file: IO[bytes], mirrored: bool, stopwatch: Stopwatch, spelling: bool = False) -> Steps[Track]:
        found = []
        with ExitStack() as stack:
            extract = cache(lambda: stack.enter_context(closing(self.new_extractor(spelling))))
            for frame in self.frames(file, FPS, self._settings.max_clip_seconds, stopwatch):
                if isinstance(frame, Frame):
                    with stopwatch("track"):
                        frame = yield from extract().step(frame)
                    yield None
                found.append(frame)
        return Track.of(found).unmirrored() if mirrored else Track.of(found)

    def frames(
        self, file: IO[bytes], fps: float, max_seconds: float, stopwatch: Stopwatch
    ) -> Iterator[Frame | Keypoints]:
        """A video's pictures, thinned to `fps` and decoded as they are wanted, or a keypoint file's frames."""
        start = file.read(256)
        file.seek(0)
        is_keypoints = looks_like_json(start) or looks_like_pose(start)
        frames: Iterator[Frame | Keypoints] = (
            self._keypoints(file, max_seconds)
            if is_keypoints
            else read_video(file, fps, max_seconds, self._settings.max_pixels)
        )
        while True:
            with stopwatch("decode"):
                frame = next(frames, None)
            if frame is None:
                return
            yield frame

    def _keypoints(self, file: IO[bytes], max_seconds: float) -> Iterator[Keypoints]:
        max_bytes = self._settings.max_json_bytes
        content = file.read(max_bytes + 1)
        if len(content) > max_bytes:
            raise SignserveError(
                "too_large", f"A keypoint file may have {max_bytes:,} bytes. Send a shorter part.", 413
            )
        if looks_like_pose(content):
            track = parse_pose(content)
        else:
            document = load_json(content, self._settings.max_json_depth)
            track = parse_track(document, max(MAX_FRAMES, len(content) // 256))
        if track.t_ms[-1] - track.t_ms[0] > 1000 * max_seconds:
            message = f"The keypoints span more than {max_seconds:g} s. Send a shorter part, with t_ms in milliseconds."
            raise SignserveError("too_long", message, 413)
        yield from track.frames()
