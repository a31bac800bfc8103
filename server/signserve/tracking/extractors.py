"""The two ways from frames to keypoints: our tracker on ONNX Runtime, and Google's own runtime."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from signserve.errors import SignserveError
from signserve.keypoints.track import PARTS, Keypoints, no_points
from signserve.media.frame import Frame
from signserve.runtime.steps import Steps, finish
from signserve.tracking.batches import Lookers, Picture, lookers
from signserve.tracking.effort import FULL, Effort
from signserve.tracking.networks import network_files
from signserve.tracking.tracker import Tracker

ExtractorName = Literal["onnx", "mediapipe"]


class Extractor(ABC):
    """Follows one signer through one clip or stream."""

    @abstractmethod
    def step(self, frame: Frame, effort: Effort = FULL) -> Steps[Keypoints]: ...

    @abstractmethod
    def close(self) -> None: ...

    def __call__(self, frame: Frame) -> Keypoints:
        return finish(self.step(frame))


class OnnxExtractor(Extractor):
    def __init__(self, networks: Lookers) -> None:
        self._networks, self._tracker = networks, Tracker()

    def step(self, frame: Frame, effort: Effort = FULL) -> Steps[Keypoints]:
        self._tracker.effort = effort
        asking, picture = self._tracker.step(frame), Picture(frame.pixels)
        try:
            name, crop = next(asking)
            while True:
                name, crop = asking.send((yield from self._networks[name]((picture, crop))))
        except StopIteration as done:
            keypoints: Keypoints = done.value
            return keypoints

    def close(self) -> None:
        """The networks are shared, so there is nothing to free."""


class HolisticExtractor(Extractor):
    def __init__(self) -> None:
        try:
            from mediapipe.python.solutions.holistic import Holistic
        except ImportError as error:
            message = f"--extractor mediapipe needs the `mediapipe` extra, in an environment of its own ({error})."
            raise SignserveError("missing_extra", f"{message} `make .venv-mediapipe` makes one.", 500) from error
        self._holistic = Holistic(model_complexity=1)
        self._lock = threading.Lock()  # a stream that is cut off may be closed in mid-frame

    def step(self, frame: Frame, effort: Effort = FULL) -> Steps[Keypoints]:
        yield None
        with self._lock:
            result, points = self._holistic.process(frame.pixels), no_points()
        for part, span in PARTS.items():
            if found := getattr(result, f"{part}_landmarks"):
                points[span] = [(p.x, p.y, p.z, p.visibility if part == "pose" else 1) for p in found.landmark]
        return Keypoints(frame.t_ms, points, frame.width, frame.height)

    def close(self) -> None:
        with self._lock:
            self._holistic.close()


def extractor_factory(
    name: ExtractorName, cache_dir: Path, provider: str, originals: Path | None = None
) -> Callable[[], Extractor]:
    """Loads all that the extractor needs now, so that a fault shows at start-up."""
    if name == "mediapipe":
        HolisticExtractor().close()
        return HolisticExtractor
    networks = lookers(network_files(cache_dir, originals), provider, cache_dir)
    return lambda: OnnxExtractor(networks)
