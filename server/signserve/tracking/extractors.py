"""The two ways from frames to keypoints: our tracker on ONNX Runtime, and Google's own runtime."""

import threading
from functools import partial
from pathlib import Path
from typing import Literal, Protocol

from signserve.errors import SignserveError
from signserve.keypoints.track import PARTS, Keypoints, no_points
from signserve.keypoints.turns import NewRater
from signserve.media.frame import Frame
from signserve.runtime.steps import Steps
from signserve.tracking.inference import crop_networks
from signserve.tracking.networks import network_files
from signserve.tracking.tracker import Tracker

ExtractorName = Literal["onnx", "mediapipe"]


class Extractor(Protocol):
    """Follows one signer through one clip or stream."""

    def step(self, frame: Frame, rate_share: float = 1) -> Steps[Keypoints]:
        """Under a `rate_share` of 1, it may do less."""

    def close(self) -> None: ...


class NewExtractor(Protocol):
    def __call__(self, spelling: bool = False, new_rater: NewRater | None = None) -> Extractor:
        """For `spelling`, it spends more on the fingers, and on a hand that is held up to the lens."""


class HolisticExtractor:
    """It follows one person, finds a hand only with its body in view, and does the same for spelling as for signs."""

    def __init__(self, spelling: bool = False, new_rater: NewRater | None = None) -> None:
        try:
            from mediapipe.python.solutions.holistic import Holistic
        except ImportError as error:
            message = f"--extractor mediapipe needs the `mediapipe` extra, in an environment of its own ({error})."
            raise SignserveError("missing_extra", f"{message} `make .venv-mediapipe` makes one.", 500) from error
        self._holistic = Holistic(model_complexity=1)
        self._lock = threading.Lock()  # a stream that is cut off may be closed in mid-frame

    def step(self, frame: Frame, rate_share: float = 1) -> Steps[Keypoints]:
        yield None
        with self._lock:
            result = self._holistic.process(frame.pixels)
            points = no_points()
        for part, span in PARTS.items():
            if found := getattr(result, f"{part}_landmarks"):
                points[span] = [(p.x, p.y, p.z, p.visibility if part == "pose" else 1) for p in found.landmark]
        return Keypoints(frame.t_ms, points, frame.width, frame.height)

    def close(self) -> None:
        with self._lock:
            self._holistic.close()


def extractor_factory(
    name: ExtractorName, cache_dir: Path, provider: str, originals: Path | None = None
) -> NewExtractor:
    """Loads all that the extractor needs now, so that a fault shows at start-up."""
    if name == "mediapipe":
        HolisticExtractor().close()
        return HolisticExtractor
    networks = crop_networks(network_files(cache_dir, originals), provider, cache_dir)
    return partial(Tracker, networks)
