"""An RGB model's training videos: files, or folders of frames as PHOENIX has them."""

import hashlib
import io
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from signserve.errors import SignserveError
from signserve.files import write_atomically
from signserve.inputs.reader import TrackReader
from signserve.keypoints import landmarks
from signserve.keypoints.track import PARTS, Floats, Track
from signserve.media.frame import Frame, FrameSampler
from signserve.media.image import read_image
from signserve.media.video import read_video
from signserve.runtime.cores import usable_cores
from signserve.runtime.steps import run_steps
from signserve.settings import Settings
from signserve.tracking.tracker import FPS, REVISION
from signserve_training.console import progress_bar
from signserve_training.data.dataset import Clip, Excerpt, frame_files
from signserve_training.data.samples import Skipped, announce

_FOLDER_FPS = 25
_ANY_RATE = 1000
_MAX_SECONDS = 600
_MAX_PIXELS = 1 << 24
_KNUCKLES = [PARTS[hand].start + landmarks.MIDDLE_MCP for hand in ("left_hand", "right_hand")]


@dataclass(frozen=True)
class Video:
    """`focus` is (frames, 3, 2): the face and both hands, NaN where unknown."""

    path: Path
    t_ms: Floats
    focus: Floats


@lru_cache(maxsize=16)
def frames_of(path: Path) -> list[Frame]:
    if not path.is_dir():
        with path.open("rb") as file:
            return list(read_video(file, _ANY_RATE, _MAX_SECONDS, _MAX_PIXELS))
    if not (files := frame_files(path)):
        raise SignserveError("no_video", "The folder has no PNG or JPEG frames.")
    return [read_image(file.read_bytes(), n * 1000 / _FOLDER_FPS, _MAX_PIXELS) for n, file in enumerate(files)]


def open_videos(clips: Sequence[Clip], settings: Settings, *, points: bool) -> list[tuple[Clip, Video]]:
    """With `points`, the tracker finds the face and the hands. Both that and the frames' times are cached."""
    reader = TrackReader(settings) if points else None

    def attempt(clip: Clip) -> Video | str:
        if clip.recording:
            return "A model that takes pictures trains on whole files. Cut each sentence into one of its own."
        try:
            return _open(clip.source.path, reader, settings) if isinstance(clip.source, Excerpt) else "It has no video."
        except (SignserveError, OSError) as error:
            return str(error)

    with ThreadPoolExecutor(usable_cores()) as pool, progress_bar() as progress:
        found = list(progress.track(pool.map(attempt, clips), len(clips), description="Reading"))
    announce([Skipped(clip, reason) for clip, reason in zip(clips, found, strict=True) if isinstance(reason, str)])
    return [(clip, video) for clip, video in zip(clips, found, strict=True) if isinstance(video, Video)]


def _open(path: Path, reader: TrackReader | None, settings: Settings) -> Video:
    files = frame_files(path) if path.is_dir() else [path]
    stamps = [(each.st_size, each.st_mtime_ns) for each in map(Path.stat, files)]
    key = hashlib.sha256(repr((str(path.resolve()), stamps, reader is None)).encode()).hexdigest()
    stored = settings.cache_dir / f"focus-{settings.extractor}-{REVISION}" / f"{key}.npy"
    with suppress(OSError, ValueError, EOFError):
        table = np.load(stored)
        return Video(path, table[:, 0], table[:, 1:].reshape(-1, 3, 2))
    frames = frames_of(path)
    t_ms = np.array([frame.t_ms for frame in frames])
    focus = np.full((len(frames), 3, 2), np.nan)
    if reader:
        with closing(reader.new_extractor()) as extract:
            sampler = FrameSampler(FPS)
            track = Track.of(run_steps(extract.step(frame)) for frame in frames if sampler.wants(frame.t_ms))
        xy = track.points[np.abs(track.t_ms - t_ms[:, None]).argmin(1), :, :2]
        focus[:, 0] = xy[:, landmarks.NOSE]
        focus[:, 1:] = np.where(np.isnan(xy[:, _KNUCKLES]), xy[:, landmarks.WRISTS], xy[:, _KNUCKLES])
    np.save(content := io.BytesIO(), np.column_stack([t_ms, focus.reshape(-1, 6)]))
    with suppress(OSError):
        write_atomically(stored, content.getvalue())
    return Video(path, t_ms, focus)
