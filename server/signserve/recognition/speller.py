"""A speller's networks, and one hand on its way through them. Every call is batched across streams."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from signserve.bundles.bundle import Bundle
from signserve.bundles.manifest import SpellerManifest
from signserve.keypoints.track import Floats
from signserve.practice.references import References
from signserve.recognition.alphabet import BLANK, WORD_END, class_bias
from signserve.recognition.ctc import log_softmax
from signserve.recognition.features.hands import hand_features
from signserve.recognition.model import MAX_BATCH_STREAMS
from signserve.runtime.network import CPU, Network
from signserve.runtime.steps import Batched, Steps

NO_HAND = np.full((21, 2), np.nan, np.float32)
NO_CHARACTER_PENALTY = 1.0  # on their logits. A stranger's letter is more often missed than one is made up.

Window = Sequence[Floats | None]  # a layer's input about one frame; None is before the first or after the last


class Speller:
    """Safe to use from any thread."""

    def __init__(self, bundle: Bundle[SpellerManifest], provider: str = CPU) -> None:
        self.bundle = bundle
        self.manifest = manifest = bundle.manifest
        self.provider = provider
        self.references = References(bundle)
        front, *layers = (bundle.load(name, Network, provider) for name in manifest.networks)
        self.front = Batched("speller_front", partial(_run_front, front), MAX_BATCH_STREAMS)
        self.layers = [
            Batched("speller_layer", partial(_run_layer, layer, manifest.back), MAX_BATCH_STREAMS) for layer in layers
        ]


def _run_front(front: Network, items: Sequence[tuple[Floats, Floats]]) -> list[Floats]:
    hands, before = map(np.array, zip(*items, strict=True))
    return list(front(hand_features(hands, before))[0])


def _run_layer(layer: Network, middle: int, windows: Sequence[Window]) -> list[tuple[Floats, Floats]]:
    frames = np.array([[window[middle] if frame is None else frame for frame in window] for window in windows])
    mask = np.array([[frame is not None for frame in window] for window in windows])
    return list(zip(*layer(frames, mask), strict=True))


@dataclass(frozen=True)
class Output:
    probs: Floats
    exit_layer: int


class SpellerStream:
    """Each layer looks `ahead` frames further on, so a frame that exits early is also answered sooner.

    All but the last layer run on every frame, since the next one may need them. An early exit saves the last.
    """

    def __init__(self, speller: Speller, characters: str, *, early_exit: bool) -> None:
        self._speller = speller
        self._manifest = manifest = speller.manifest
        self._bias = class_bias("".join(set(characters) & set(manifest.glosses)))
        self._bias[[BLANK, WORD_END]] -= NO_CHARACTER_PENALTY
        self._exit_confidence = manifest.exit_confidence if early_exit else np.inf
        self._before: Floats = NO_HAND
        # By layer and frame number.
        self._inputs: list[dict[int, Floats]] = [{} for _ in speller.layers]
        self._next = [0] * len(speller.layers)
        self._frames = 0
        self._answers: deque[Output | None] = deque()  # of the frames that have not been given out
        self._answered = 0

    def push(self, hand: Floats) -> Steps[list[Output]]:
        """`hand` is (21, 2), or `NO_HAND`. The outputs are for earlier frames, in order."""
        self._inputs[0][self._frames] = yield from self._speller.front((hand, self._before))
        self._before = hand
        self._frames += 1
        self._answers.append(None)
        return (yield from self._advance(self._manifest.ahead))

    def flush(self) -> Steps[list[Output]]:
        return self._advance(0)

    def _advance(self, ahead: int) -> Steps[list[Output]]:
        for layer in range(len(self._inputs)):
            while (number := self._next[layer]) < self._frames - (layer + 1) * ahead:
                yield from self._run(layer, number)
                self._inputs[layer].pop(number - self._manifest.back, None)
                self._next[layer] += 1
        outputs = []
        while self._answers and (answer := self._answers[0]):
            outputs.append(answer)
            self._answers.popleft()
        self._answered += len(outputs)
        return outputs

    def _run(self, layer: int, number: int) -> Steps[None]:
        is_last = layer == len(self._inputs) - 1
        is_open = number >= self._answered and self._answers[number - self._answered] is None
        if is_last and not is_open:
            return
        around = range(number - self._manifest.back, number + self._manifest.ahead + 1)
        next_input, logits = yield from self._speller.layers[layer]([self._inputs[layer].get(n) for n in around])
        if not is_last:
            self._inputs[layer + 1][number] = next_input
        probs = np.exp(log_softmax(logits + self._bias))
        if is_open and (is_last or probs.max() >= self._exit_confidence):
            self._answers[number - self._answered] = Output(probs, layer + 1)
