"""Any accepted file to a keypoint track. Its content decides its kind, never its name."""

from collections.abc import Callable
from contextlib import closing
from typing import IO

from signserve.errors import SignserveError
from signserve.keypoints.json_format import load_json, looks_like_json, parse_track
from signserve.keypoints.pose_format import looks_like_pose, parse_pose
from signserve.keypoints.track import Keypoints, Track
from signserve.media.video import read_video
from signserve.runtime.network import choose_provider
from signserve.service.settings import Settings
from signserve.service.stopwatch import Stopwatch
from signserve.tracking.extractors import extractor_factory
from signserve.tracking.tracker import FPS


class TrackReader:
    def __init__(self, settings: Settings, on_run: Callable[[str, int], None] | None = None) -> None:
        self._settings = settings
        self.provider = choose_provider(settings.device)
        self.new_extractor = extractor_factory(
            settings.extractor, settings.cache_dir, self.provider.name, settings.networks, on_run
        )

    def read(self, file: IO[bytes], mirrored: bool = False, stopwatch: Stopwatch | None = None) -> Track:
        stopwatch = stopwatch or Stopwatch()
        start = file.read(256)
        file.seek(0)
        if looks_like_json(start) or looks_like_pose(start):
            with stopwatch("decode"):
                track = self._read_keypoints(file)
        else:
            track = self._read_video(file, stopwatch)
        return track.unmirrored() if mirrored else track

    def _read_keypoints(self, file: IO[bytes]) -> Track:
        most_bytes, most_seconds = self._settings.max_json_bytes, self._settings.max_clip_seconds
        content = file.read(most_bytes + 1)
        if len(content) > most_bytes:
            raise SignserveError(
                "too_large", f"A keypoint file may have {most_bytes:,} bytes. Send a shorter part.", 413
            )
        track = parse_pose(content) if looks_like_pose(content) else parse_track(load_json(content))
        if track.t_ms[-1] - track.t_ms[0] > 1000 * most_seconds:
            message = (
                f"The keypoints span more than {most_seconds:g} s. Send a shorter part, with t_ms in milliseconds."
            )
            raise SignserveError("too_long", message, 413)
        return track

    def _read_video(self, file: IO[bytes], stopwatch: Stopwatch) -> Track:
        frames = read_video(file, FPS, self._settings.max_clip_seconds, self._settings.max_pixels)
        found: list[Keypoints] = []
        with closing(self.new_extractor()) as extract:
            while True:
                with stopwatch("decode"):
                    frame = next(frames, None)
                if frame is None:
                    return Track.of(found)
                with stopwatch("track"):
                    found.append(extract(frame))
