"""Runs a sentence model's bundle on a stream, at a cost and a memory that do not grow with the stream."""

from collections import deque
from collections.abc import Iterator

import cv2
import numpy as np

from signserve.keypoints.steps import HISTORY, step_features, step_skeletons
from signserve.keypoints.track import Floats, Keypoints
from signserve.media.frame import Frame, Pixels
from signserve.recognition.bundle import Bundle
from signserve.recognition.ctc import log_softmax
from signserve.recognition.manifest import SentenceManifest
from signserve.runtime.network import CPU, Network

CROP = 7 / 8  # a network sees 224 pixels of a picture resized to 256


def square(pixels: Pixels, side: int, place: tuple[float, float] = (0.5, 0.5)) -> Pixels:
    """The picture squeezed to a square, and cropped to `side` at `place`, from 0 to 1 across and down."""
    whole = round(side / CROP)
    left, top = (round(share * (whole - side)) for share in place)
    resized = cv2.resize(pixels, (whole, whole), interpolation=cv2.INTER_AREA)
    return np.asarray(resized[top : top + side, left : left + side], np.uint8)


class SentenceModel:
    def __init__(self, bundle: Bundle[SentenceManifest], provider: str = CPU) -> None:
        self.bundle, self.manifest, self.provider = bundle, bundle.manifest, provider
        self.networks = {name: bundle.load(name, Network, provider) for name in self.manifest.networks}
        self.depth = len(self.manifest.layers)


class SentenceRun:
    """One sentence or stream on its way through the layers.

    Each layer's recent outputs are cached, and a later layer runs only for frames that an earlier one does not
    settle. Whatever it then lacks is made up from the cache below, so an early exit never changes a later answer.
    """

    def __init__(self, model: SentenceModel, *, early_exit: bool) -> None:
        self._model, self._manifest, self._early_exit = model, model.manifest, early_exit
        self._skeletons: deque[Floats] = deque(maxlen=HISTORY + 1)
        # By frame number: the front's output, and then each layer's with its logits.
        self._cache: list[dict[int, tuple[Floats, ...]]] = [{} for _ in range(model.depth + 1)]
        self._frames = self._answered = 0

    def push(self, frame: Frame | Keypoints) -> Iterator[tuple[Floats, int]]:
        """The log-probabilities and the exit layer of each frame that now has all its look-ahead."""
        if isinstance(frame, Frame):
            values: np.typing.NDArray[np.generic] = square(frame.pixels, self._manifest.side)[None]
        else:
            self._skeletons.append(step_skeletons(frame.points[None], frame.width / frame.height)[0])
            values = step_features(np.stack(self._skeletons))[-1:]
        self._cache[0][self._frames] = (self._model.networks[self._manifest.front](values)[0][0],)
        self._frames += 1
        return self._answer(self._frames - self._model.depth * self._manifest.ahead)

    def finish(self) -> Iterator[tuple[Floats, int]]:
        return self._answer(self._frames)

    def _answer(self, until: int) -> Iterator[tuple[Floats, int]]:
        manifest, depth = self._manifest, self._model.depth
        while (number := self._answered) < until:
            for layer in range(1 if self._early_exit and manifest.exit_blank else depth, depth + 1):
                self._fill(layer, number, number + 1)
                log_probs = log_softmax(self._cache[layer][number][1])
                if np.exp(log_probs[-1]) >= (manifest.exit_blank or 0):
                    break
            self._answered += 1
            for cache in self._cache:
                cache.pop(number - depth * manifest.back, None)
            yield log_probs, layer

    def _fill(self, layer: int, start: int, stop: int) -> None:
        missing = [number for number in range(start, stop) if number not in self._cache[layer]]
        if not missing:
            return
        first, last = (
            max(missing[0] - self._manifest.back, 0),
            min(missing[-1] + 1 + self._manifest.ahead, self._frames),
        )
        self._fill(layer - 1, first, last)
        inputs = np.stack([self._cache[layer - 1][number][0] for number in range(first, last)])
        outputs = self._model.networks[self._manifest.layers[layer - 1]](inputs)
        for number in missing:
            self._cache[layer][number] = tuple(output[number - first].copy() for output in outputs)
