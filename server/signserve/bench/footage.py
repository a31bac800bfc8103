"""What the played streams send."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from signserve.client import Client
from signserve.keypoints.formats.packed_frame import packed_if_possible
from signserve.keypoints.track import Floats
from signserve.media.image import write_jpeg
from signserve.media.video import read_video
from signserve.protocol import FrameMessage, KeypointsMessage, PictureMessage

_SIZE = (640, 480)
_QUALITY = 80
_MAX_FPS = 30
_MAX_MS = 120_000  # which keeps the pictures under about 150 MB


@dataclass(frozen=True)
class Footage:
    """Clips end to end, in a loop."""

    t_ms: Floats
    frames: Sequence[FrameMessage]

    def frame(self, place_ms: float) -> FrameMessage:
        return self.frames[int(self.t_ms.searchsorted(place_ms % (self.t_ms[-1] + 1) + 1)) - 1]

    def message(self, place_ms: float, t_ms: float) -> bytes | str:
        return replace(self.frame(place_ms), t_ms=t_ms).encode()


def load_footage(paths: Sequence[Path], tracker: Client | None) -> Footage:
    """As a 640×480 webcam would send the videos; or, with `tracker`, as the keypoints that its server finds."""
    times: list[float] = []
    frames: list[FrameMessage] = []
    for path in paths:
        start_ms = times[-1] + 1000 / _MAX_FPS if times else 0
        for t_ms, frame in _keypoints(path, tracker) if tracker else _pictures(path):
            times.append(start_ms + t_ms)
            frames.append(frame)
            if times[-1] > _MAX_MS:
                return Footage(np.array(times), frames)
    return Footage(np.array(times), frames)


def _pictures(path: Path) -> Iterator[tuple[float, FrameMessage]]:
    with path.open("rb") as file:
        for frame in read_video(file, _MAX_FPS, math.inf, 1 << 26):
            pixels = np.asarray(ImageOps.fit(Image.fromarray(frame.pixels), _SIZE))
            yield frame.t_ms, PictureMessage(0, write_jpeg(pixels, _QUALITY))


def _keypoints(path: Path, tracker: Client) -> Iterator[tuple[float, FrameMessage]]:
    document = tracker.keypoints(path)
    size = {"width": document["width"], "height": document["height"]}
    first_ms = document["frames"][0]["t_ms"]
    for frame in document["frames"]:
        yield frame["t_ms"] - first_ms, packed_if_possible(KeypointsMessage(0, size | frame))
