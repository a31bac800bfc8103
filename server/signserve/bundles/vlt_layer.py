"""One Local Transformer layer as an ONNX graph that takes a step of many streams, with cached keys and values.

It is written from the layer's weights and needs no torch, so that an export and the upgrade of an older bundle give the
same graph. A frame's cached row is its convolved input, its query, its key and its value, side by side.

    input        shape                     content
    frames       (new, kernel, width)      the layer's input around each frame whose row is not cached yet
    frames_mask  (new, kernel, 1)          0 before a stream's first frame and after its last, else 1
    places       (new, 2)                  the stream, and the place in its span, of each of those frames
    cache        (streams, span, 4 width)  the rows of the frames that the answered frame attends to
    mask         (streams, span)           as `frames_mask`

    output       shape                     content
    rows         (new, 4 width)            for the cache
    next_x       (streams, width)          the answered frame's input to the next layer
    logits       (streams, classes)        its scores, if this is the last layer to run
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, numpy_helper

from signserve.runtime.graphs import GraphBuilder, declared

OPSET = 18
_EPSILON = 1e-6
_UNSEEN = -6e4  # the score of a frame that is not attended to


@dataclass(frozen=True)
class Attention:
    """The span is `back` frames, the answered one, and `ahead` frames. `reach`, if it is given, is a part of that.

    `window` is the width of the Gaussian bias in frames, or None for no bias.
    """

    heads: int
    back: int
    ahead: int
    reach: tuple[int, int] | None
    window: float | None

    @property
    def offsets(self) -> NDArray[np.int64]:
        return np.arange(-self.back, self.ahead + 1, dtype=np.int64)

    @property
    def bias(self) -> NDArray[np.float32]:
        bias = -2 * (self.offsets / self.window) ** 2 if self.window else np.zeros(len(self.offsets))
        back, ahead = self.reach or (self.back, self.ahead)
        return np.where((self.offsets >= -back) & (self.offsets <= ahead), bias, _UNSEEN).astype(np.float32)


class _Graph(GraphBuilder):
    """Weights are stored as float16 under their torch names. ONNX Runtime widens them once, as it loads."""

    def __init__(self, weights: Mapping[str, NDArray[Any]]) -> None:
        super().__init__()
        self.weights = weights
        self.constants = [numpy_helper.from_array(weights[name].astype(np.float16), name) for name in sorted(weights)]

    def weight(self, name: str) -> str:
        return self("Cast", name, to=TensorProto.FLOAT)

    def linear(self, x: str, name: str, out: str | None = None) -> str:
        return self("Gemm", x, self.weight(f"{name}.weight"), self.weight(f"{name}.bias"), transB=1, out=out)

    def norm(self, x: str, name: str) -> str:
        scale, shift = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self("LayerNormalization", x, scale, shift, epsilon=_EPSILON)

    def convolve(self, x: str, name: str) -> str:
        """Depth-wise, from (n, kernel, width) to the middle frame's (n, width)."""
        taps = self("Transpose", self.weight(f"{name}.convolution.weight"), perm=[1, 2, 0])
        return self("ReduceSum", self("Mul", x, taps), [1], keepdims=0)

    def kernel(self, name: str) -> int:
        """0 if the layer has no such convolution."""
        taps = self.weights.get(f"{name}.convolution.weight")
        return 0 if taps is None else int(taps.shape[-1])


def layer_graph(weights: Mapping[str, NDArray[Any]], attention: Attention) -> bytes:
    """`weights` has a `LocalLayer` under `layer.`, the LayerNorm after it under `norm.`, and the `classifier.`."""
    graph = _Graph(weights)
    classes, width = weights["classifier.weight"].shape
    cache = graph("ScatterND", "cache", "places", _rows(graph))
    x = _attended(graph, cache, attention, width)
    hidden = graph("Relu", graph.linear(graph.norm(x, "layer.norms.1"), "layer.feedforward.0"))
    x = graph("Add", x, graph.linear(hidden, "layer.feedforward.3"), out="next_x")
    graph.linear(graph.norm(x, "norm"), "classifier", out="logits")

    kernel, span = graph.kernel("layer.convolution") or 1, len(attention.offsets)
    inputs = [
        declared("frames", ["new", kernel, width]),
        declared("frames_mask", ["new", kernel, 1]),
        declared("places", ["new", 2], TensorProto.INT64),
        declared("cache", ["streams", span, 4 * width]),
        declared("mask", ["streams", span]),
    ]
    outputs = [
        declared("rows", ["new", 4 * width]),
        declared("next_x", ["streams", width]),
        declared("logits", ["streams", classes]),
    ]
    return bytes(graph.model(inputs, outputs, OPSET).SerializeToString())


def _rows(graph: _Graph) -> str:
    kernel = graph.kernel("layer.convolution")
    x = graph("Gather", "frames", kernel // 2, axis=1)
    if kernel:
        masked = graph("Mul", graph.norm("frames", "layer.norms.2"), "frames_mask")
        x = graph("Add", x, graph("Relu", graph.convolve(masked, "layer.convolution")))
    normed = graph.norm(x, "layer.norms.0")
    projected = [graph.linear(normed, f"layer.attention.{name}") for name in ("query", "key", "value")]
    return graph("Concat", x, *projected, axis=1, out="rows")


def _attended(graph: _Graph, cache: str, attention: Attention, width: int) -> str:
    """The answered frame after attention and its residual connection: (streams, width)."""

    def part(number: int, first: int, count: int) -> str:
        return graph("Slice", cache, [first, number * width], [first + count, (number + 1) * width], [1, 2])

    def by_head(number: int, name: str) -> str:
        """(streams, span, heads, size), with the relative positions of Shaw et al. added."""
        rows = graph("Reshape", part(number, 0, len(attention.offsets)), [0, 0, attention.heads, -1])
        if name not in graph.weights:
            return rows
        farthest = len(graph.weights[name]) // 2
        distances = attention.offsets.clip(-farthest, farthest)[:, None] + farthest
        return graph("Add", rows, graph("Gather", graph.weight(name), distances))

    kernel = graph.kernel("layer.attention.smooth")
    query = part(1, attention.back - kernel // 2, kernel or 1)
    query = graph.convolve(query, "layer.attention.smooth") if kernel else query
    query = graph("Mul", graph("Reshape", query, [0, attention.heads, 1, -1]), (attention.heads / width) ** 0.5)
    keys = graph("Transpose", by_head(2, "layer.attention.relative_keys"), perm=[0, 2, 3, 1])
    values = graph("Transpose", by_head(3, "layer.attention.relative_values"), perm=[0, 2, 1, 3])
    unseen = graph("Mul", graph("Sub", 1.0, graph("Unsqueeze", "mask", [1, 2])), _UNSEEN)
    scores = graph("Add", graph("Add", graph("MatMul", query, keys), attention.bias), unseen)
    mixed = graph("Flatten", graph("MatMul", graph("Softmax", scores), values))
    x = graph("Flatten", part(0, attention.back, 1))
    return graph("Add", x, graph.linear(mixed, "layer.attention.project_out"))
