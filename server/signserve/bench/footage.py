"""What the played streams send."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from signserve.client import Client
from signserve.keypoints.track import Floats
from signserve.media.image import write_jpeg
from signserve.media.video import read_video
from signserve.protocol import PictureMessage

_SIZE = (640, 480)
_QUALITY = 80
_MAX_FPS = 30
_MAX_MS = 120_000  # which keeps the pictures under about 150 MB


@dataclass(frozen=True)
class Footage:
    """Clips end to end, in a loop. A frame is a JPEG, or a `keypoints` message's JSON from its second field on."""

    t_ms: Floats
    frames: Sequence[bytes | str]

    def frame(self, place_ms: float) -> bytes | str:
        return self.frames[int(self.t_ms.searchsorted(place_ms % (self.t_ms[-1] + 1) + 1)) - 1]

    def message(self, place_ms: float, t_ms: float) -> bytes | str:
        frame = self.frame(place_ms)
        return PictureMessage(t_ms, frame).encode() if isinstance(frame, bytes) else f'{{"t_ms":{t_ms!r},{frame}'


def load_footage(paths: Sequence[Path], tracker: Client | None) -> Footage:
    """As a 640×480 webcam would send the videos; or, with `tracker`, as the keypoints that its server finds."""
    times: list[float] = []
    frames: list[bytes | str] = []
    for path in paths:
        start_ms = times[-1] + 1000 / _MAX_FPS if times else 0
        for t_ms, frame in _keypoints(path, tracker) if tracker else _pictures(path):
            times.append(start_ms + t_ms)
            frames.append(frame)
            if times[-1] > _MAX_MS:
                return Footage(np.array(times), frames)
    return Footage(np.array(times), frames)


def _pictures(path: Path) -> Iterator[tuple[float, bytes | str]]:
    with path.open("rb") as file:
        for frame in read_video(file, _MAX_FPS, math.inf, 1 << 26):
            yield frame.t_ms, write_jpeg(np.asarray(ImageOps.fit(Image.fromarray(frame.pixels), _SIZE)), _QUALITY)


def _keypoints(path: Path, tracker: Client) -> Iterator[tuple[float, bytes | str]]:
    document = tracker.keypoints(path)
    head = {"type": "keypoints", "width": document["width"], "height": document["height"]}
    first_ms = document["frames"][0]["t_ms"]
    for frame in document["frames"]:
        yield frame.pop("t_ms") - first_ms, json.dumps(head | frame, separators=(",", ":"))[1:]
