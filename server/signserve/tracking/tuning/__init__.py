"""Rewrites a converted network to cost less on the provider that will run it. The cache keeps the plain ones."""

import json
from pathlib import Path

import onnx

from signserve.runtime.network import CPU, CUDA
from signserve.tracking.tuning.heatmap import crop_heatmap
from signserve.tracking.tuning.layout import cast_first, fold_pads, prelu_as_convolutions
from signserve.tracking.tuning.precision import to_half, to_int8
from signserve.tracking.tuning.upper_body import keep_to_upper_body

INT8_RANGES = Path(__file__).with_name("int8_ranges.json")  # written by benchmarks.speed.int8


def simplified(name: str, path: Path) -> onnx.ModelProto:
    """With the changes that every provider gets."""
    model = onnx.load(path)
    fold_pads(model.graph)
    if name == "pose":
        keep_to_upper_body(model)
    return model


def tuned(name: str, path: Path, provider: str) -> bytes:
    model = simplified(name, path)
    if name == "pose":
        crop_heatmap(model.graph)
    if provider == CPU:
        prelu_as_convolutions(model.graph)
        to_int8(model.graph, json.loads(INT8_RANGES.read_bytes()).get(name, {}))
    else:
        cast_first(model.graph)
    if provider == CUDA:  # TensorRT lowers the precision itself, layer by layer
        to_half(model.graph)
    return bytes(model.SerializeToString())
