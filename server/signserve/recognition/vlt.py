"""Runs a sentence model's networks on a stream, at a cost and a memory that do not grow with the stream."""

from collections import deque
from collections.abc import Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from signserve.bundles.bundle import Bundle
from signserve.bundles.manifest import SentenceManifest
from signserve.keypoints.track import Floats, Keypoints
from signserve.media.frame import Frame, Pixels
from signserve.recognition.ctc import log_softmax
from signserve.recognition.features.frames import HISTORY, frame_features, frame_skeletons
from signserve.recognition.model import MAX_BATCH_STREAMS
from signserve.runtime.network import Network
from signserve.runtime.steps import Batched, Steps

Output = tuple[Floats, int]  # a frame's log-probabilities, and its exit layer
CROP = 7 / 8  # a network sees 224 pixels of a picture resized to 256


def square(pixels: Pixels, side: int, place: tuple[float, float] = (0.5, 0.5)) -> Pixels:
    """The picture squeezed to a square, and cropped to `side` at `place`, from 0 to 1 across and down."""
    whole = round(side / CROP)
    left, top = (round(share * (whole - side)) for share in place)
    resized = cv2.resize(pixels, (whole, whole), interpolation=cv2.INTER_AREA)
    return np.asarray(resized[top : top + side, left : left + side], np.uint8)


class CtcNetworks:
    """The front takes the frames of many streams in one batch. A layer's first axis is time, so it takes one's."""

    def __init__(self, bundle: Bundle[SentenceManifest], provider: str) -> None:
        self.manifest = manifest = bundle.manifest
        self._front = bundle.load(manifest.front, Network, provider)
        self.front = Batched("ctc_front", self._run_front, MAX_BATCH_STREAMS)
        layers = (bundle.load(name, Network, provider) for name in manifest.layers)
        self.layers = [Batched("ctc_layer", partial(_run_layer, layer)) for layer in layers]

    def _run_front(self, items: Sequence[NDArray[Any]]) -> list[Floats]:
        """An item is a picture, or the skeletons of a frame and those before it."""
        if self.manifest.input == "rgb":
            return list(self._front(np.stack([square(pixels, self.manifest.side) for pixels in items]))[0])
        return list(self._front(np.stack([frame_features(skeletons)[-1] for skeletons in items]))[0])


def _run_layer(layer: Network, items: Sequence[Floats]) -> list[list[Floats]]:
    return [layer(frames) for frames in items]


class CtcStream:
    """One sentence or stream on its way through the layers.

    Each layer's recent outputs are cached, and a later layer runs only for frames that an earlier one does not
    settle. Whatever it then lacks is made up from the cache below, so an early exit never changes a later answer.
    """

    def __init__(self, networks: CtcNetworks, *, early_exit: bool) -> None:
        self._networks = networks
        self._manifest = networks.manifest
        self._depth = len(networks.layers)
        self._first_exit = 1 if early_exit and self._manifest.exit_blank else self._depth
        self._skeletons: deque[Floats] = deque(maxlen=HISTORY + 1)
        # By frame number: the front's output, and then each layer's with its logits.
        self._cache: list[dict[int, tuple[Floats, ...]]] = [{} for _ in range(self._depth + 1)]
        self._frames = self._answered = 0

    def push(self, frame: Frame | Keypoints) -> Steps[list[Output]]:
        """The output for each frame that now has all its look-ahead."""
        item: NDArray[Any]
        if isinstance(frame, Frame):
            item = frame.pixels
        else:
            self._skeletons.append(frame_skeletons(frame.points[None], frame.width / frame.height)[0])
            item = np.stack(self._skeletons)
        self._cache[0][self._frames] = ((yield from self._networks.front(item)),)
        self._frames += 1
        return (yield from self._answer(self._frames - self._depth * self._manifest.ahead))

    def flush(self) -> Steps[list[Output]]:
        return self._answer(self._frames)

    def _answer(self, until: int) -> Steps[list[Output]]:
        outputs = []
        while (number := self._answered) < until:
            for layer in range(self._first_exit, self._depth + 1):
                yield from self._fill(layer, number, number + 1)
                log_probs = log_softmax(self._cache[layer][number][1])
                if np.exp(log_probs[-1]) >= (self._manifest.exit_blank or 0):
                    break
            self._answered += 1
            for cache in self._cache:
                cache.pop(number - self._depth * self._manifest.back, None)
            outputs.append((log_probs, layer))
        return outputs

    def _fill(self, layer: int, start: int, stop: int) -> Steps[None]:
        missing = [number for number in range(start, stop) if number not in self._cache[layer]]
        if not missing:
            return
        first = max(missing[0] - self._manifest.back, 0)
        last = min(missing[-1] + 1 + self._manifest.ahead, self._frames)
        yield from self._fill(layer - 1, first, last)
        inputs = np.stack([self._cache[layer - 1][number][0] for number in range(first, last)])
        outputs = yield from self._networks.layers[layer - 1](inputs)
        for number in missing:
            self._cache[layer][number] = tuple(output[number - first].copy() for output in outputs)
