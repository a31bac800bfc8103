"""The two ways from frames to keypoints: our tracker on ONNX Runtime, and Google's own runtime."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal, Protocol

from signserve.errors import SignserveError
from signserve.keypoints.track import PARTS, Keypoints, no_points
from signserve.media.frame import Frame
from signserve.runtime.network import Network
from signserve.tracking.networks import load_networks
from signserve.tracking.tracker import Tracker

ExtractorName = Literal["onnx", "mediapipe"]


class Extractor(Protocol):
    """Follows one signer through one clip or stream."""

    def __call__(self, frame: Frame) -> Keypoints: ...

    def close(self) -> None: ...


class OnnxExtractor:
    """`on_run` is told each network's name and batch size."""

    def __init__(self, networks: Mapping[str, Network], on_run: Callable[[str, int], None] | None = None) -> None:
        self._networks, self._on_run = networks, on_run
        self._tracker = Tracker()

    def __call__(self, frame: Frame) -> Keypoints:
        asking = self._tracker.step(frame)
        try:
            name, crop = next(asking)
            while True:
                if self._on_run:
                    self._on_run(name, 1)
                name, crop = asking.send([output[0] for output in self._networks[name](crop[None])])
        except StopIteration as done:
            keypoints: Keypoints = done.value
            return keypoints

    def close(self) -> None:
        """The networks are shared, so there is nothing to free."""


class HolisticExtractor:
    def __init__(self) -> None:
        try:
            from mediapipe.python.solutions.holistic import Holistic
        except ImportError as error:
            message = f"--extractor mediapipe needs the `mediapipe` extra, in an environment of its own ({error})."
            raise SignserveError("missing_extra", f"{message} `make .venv-mediapipe` makes one.", 500) from error
        self._holistic = Holistic(model_complexity=1)

    def __call__(self, frame: Frame) -> Keypoints:
        result, points = self._holistic.process(frame.pixels), no_points()
        for part, span in PARTS.items():
            if found := getattr(result, f"{part}_landmarks"):
                points[span] = [(p.x, p.y, p.z, p.visibility if part == "pose" else 1) for p in found.landmark]
        return Keypoints(frame.t_ms, points, frame.width, frame.height)

    def close(self) -> None:
        self._holistic.close()


def extractor_factory(
    name: ExtractorName,
    cache_dir: Path,
    provider: str,
    originals: Path | None = None,
    on_run: Callable[[str, int], None] | None = None,
) -> Callable[[], Extractor]:
    """Loads all that the extractor needs now, so that a fault shows at start-up."""
    if name == "mediapipe":
        HolisticExtractor().close()
        return HolisticExtractor
    networks = load_networks(cache_dir, provider, originals)
    return lambda: OnnxExtractor(networks, on_run)
