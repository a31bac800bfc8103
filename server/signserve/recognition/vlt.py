"""Runs a VLT on streams, for sentences, spelling or tags, at a cost and a memory that do not grow with the stream."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from signserve.bundles.bundle import Bundle
from signserve.bundles.manifest import VltManifest
from signserve.keypoints.track import Floats
from signserve.recognition.ctc import log_softmax
from signserve.recognition.model import MAX_BATCH_STREAMS
from signserve.runtime.network import Network
from signserve.runtime.steps import Batched, Part, Steps

Recent = Sequence[NDArray[Any]]  # a frame, after the few that came before it
Window = Sequence[Floats | None]  # a row for each of some frames; None where there is none

# In the metrics `batch_size` and `stage_duration_seconds`.
_LABELS: dict[str, tuple[str, Part]] = {
    "continuous": ("ctc", "signs"),
    "spelling": ("speller", "spell"),
    "activity": ("tagger", "tag"),
}


@dataclass(frozen=True)
class FrameScores:
    """`exit_layer` is the deepest layer that ran for the frame, from 1."""

    log_probs: Floats
    exit_layer: int


@dataclass(frozen=True)
class _LayerStep:
    """`cached` has the rows of one frame's span. `new` has, by its place there, the inputs around each missing row."""

    cached: Window
    new: dict[int, Window]


class StreamingVlt:
    """The networks, as calls that are batched across streams. Safe to use from any thread.

    `features` gives the front's input for several streams, from each one's last `history` frames and the newest.
    """

    def __init__(
        self, bundle: Bundle[VltManifest], provider: str, features: Callable[[Sequence[Recent]], Any], history: int
    ) -> None:
        self.manifest = manifest = bundle.manifest
        self.history = history
        front, *layers = (bundle.load(name, Network, provider) for name in manifest.networks)
        label, part = _LABELS[manifest.task]
        self.front: Batched[Recent, Floats] = Batched(
            f"{label}_front", lambda items: list(front(features(items))[0]), MAX_BATCH_STREAMS, part=part
        )
        self.layers = [
            Batched(f"{label}_layer", partial(_run_layer, layer), MAX_BATCH_STREAMS, part=part) for layer in layers
        ]


def _run_layer(layer: Network, steps: Sequence[_LayerStep]) -> list[tuple[list[Floats], Floats, Floats]]:
    """For each stream: its new rows, the next layer's input, and the logits."""
    windows = [window for step in steps for window in step.new.values()]
    places = np.array([(stream, place) for stream, step in enumerate(steps) for place in step.new], np.int64)
    width = len(next(row for row in windows[0] if row is not None))
    frames, frames_mask = _stacked(windows, width)
    cache, mask = _stacked([step.cached for step in steps], 4 * width)
    mask[places[:, 0], places[:, 1]] = 1
    rows, next_x, logits = layer(frames, frames_mask[..., None], places, cache, mask)
    each_row = (row.copy() for row in rows)  # or one stream would keep the whole batch in memory
    return [([next(each_row) for _ in step.new], next_x[n].copy(), logits[n].copy()) for n, step in enumerate(steps)]


def _stacked(windows: Sequence[Window], width: int) -> tuple[Floats, Floats]:
    """With zeros where there is no row, and a mask that says where there is one."""
    zeros = np.zeros(width, np.float32)
    rows = np.concatenate([zeros if row is None else row for window in windows for row in window])
    mask = np.array([[row is not None for row in window] for window in windows], np.float32)
    return rows.reshape(*mask.shape, width), mask


class VltStream:
    """One stream on its way through the layers. A frame's keys and values are computed once in each.

    A frame exits at the first layer that is sure enough of one of the `exit_classes`. Each layer looks further ahead,
    so such a frame is also answered sooner. A later layer runs only for the frames that need it, and first makes up
    what it has skipped, so an early exit never changes a later answer. `bias` is added to the logits.

    If the network has outputs for only some of the bias's classes, `classes` says which.
    """

    def __init__(
        self,
        vlt: StreamingVlt,
        exit_classes: slice | None,
        bias: Floats | float = 0,
        classes: NDArray[np.intp] | None = None,
    ) -> None:
        self._vlt = vlt
        self._manifest = manifest = vlt.manifest
        self._depth = len(vlt.layers)
        self._exit_classes = exit_classes if manifest.exit_confidence else None
        self._bias = bias
        self._classes = classes
        self._recent: deque[NDArray[Any]] = deque(maxlen=vlt.history + 1)
        # By layer, and then by frame number.
        self._inputs: list[dict[int, Floats]] = [{} for _ in range(self._depth + 1)]
        self._rows: list[dict[int, Floats]] = [{} for _ in range(self._depth)]
        self._logits: list[dict[int, Floats]] = [{} for _ in range(self._depth)]
        self._frames = self._answered = 0
        self._layer = 0  # the next to try, for the next frame to be answered

    def push(self, frame: NDArray[Any]) -> Steps[list[FrameScores]]:
        """The scores, in order, of the earlier frames that now have all their look-ahead."""
        self._recent.append(frame)
        self._inputs[0][self._frames] = yield from self._vlt.front(tuple(self._recent))
        self._frames += 1
        if (number := self._frames - 1 - self._manifest.ahead) >= 0:
            yield from self._run(0, number)  # now, so that all streams make this call together
        return (yield from self._answer(self._manifest.ahead))

    def flush(self) -> Steps[list[FrameScores]]:
        """The scores of the frames that are left. Nothing may be pushed after it."""
        return self._answer(0)

    def _answer(self, ahead: int) -> Steps[list[FrameScores]]:
        answers = []
        while (number := self._answered) + (self._layer + 1) * ahead < self._frames:
            yield from self._run(self._layer, number)
            log_probs = self._log_probs(self._logits[self._layer][number])
            self._layer += 1
            if self._layer == self._depth or self._is_sure(log_probs):
                answers.append(FrameScores(log_probs, self._layer))
                self._answered += 1
                self._layer = 0
                for kept in (*self._inputs, *self._rows, *self._logits):
                    kept.pop(number - self._depth * self._manifest.back, None)
        return answers

    def _log_probs(self, logits: Floats) -> Floats:
        if self._classes is not None:
            logits = np.bincount(self._classes, logits).astype(np.float32)
        return log_softmax(logits + self._bias)

    def _is_sure(self, log_probs: Floats) -> bool:
        classes = self._exit_classes
        return classes is not None and math.exp(log_probs[classes].max()) >= (self._manifest.exit_confidence or 1)

    def _run(self, layer: int, number: int) -> Steps[None]:
        """Makes sure that the layer has given its output for a frame."""
        if number in self._logits[layer]:
            return
        manifest, inputs, rows = self._manifest, self._inputs[layer], self._rows[layer]
        half = manifest.kernel // 2
        span = range(number - manifest.back + half, number + manifest.ahead - half + 1)
        present = range(max(span.start, 0), min(span.stop, self._frames))
        new = [n for n in present if n not in rows] or [present[-1]]  # the graph takes no empty batch
        for n in range(max(new[0] - half, 0), min(new[-1] + half + 1, self._frames)) if layer else ():
            yield from self._run(layer - 1, n)
        windows: dict[int, Window] = {n - span.start: list(map(inputs.get, range(n - half, n + half + 1))) for n in new}
        step = _LayerStep(list(map(rows.get, span)), windows)
        new_rows, self._inputs[layer + 1][number], self._logits[layer][number] = yield from self._vlt.layers[layer](
            step
        )
        rows.update(zip(new, new_rows, strict=True))
