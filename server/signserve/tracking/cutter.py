"""Cuts crops on the device that the networks run on, so that a frame is uploaded once, as bytes."""

from typing import Any

import numpy as np
from onnx import TensorProto

from signserve.media.frame import Pixels
from signserve.runtime.bound import device_of
from signserve.runtime.gpu_thread import on_gpu_thread
from signserve.runtime.graphs import GraphBuilder, declared
from signserve.runtime.library import onnxruntime
from signserve.runtime.network import CPU, CUDA, open_session
from signserve.tracking.crops import Crop


class Cutter:
    """Gives what `Crop.cut` does, to within rounding. Its methods are for the GPU thread."""

    def __init__(self, size: int, provider: str, *, repeat_edge: bool) -> None:
        self._size = size
        self._device = device_of(provider)
        # Pictures come in any size, which TensorRT would build an engine for each of.
        self._session = on_gpu_thread(open_session, _graph(size, repeat_edge), CPU if provider == CPU else CUDA)

    def upload(self, pixels: Pixels) -> Any:
        return onnxruntime.OrtValue.ortvalue_from_numpy(np.ascontiguousarray(pixels[None]), self._device, 0)

    def cut(self, uploaded: Any, crop: Crop, batch: Any, row: int) -> None:
        """Writes straight into a row of a network's input."""
        size = self._size
        _, height, width, _ = uploaded.shape()
        matrix = crop.to_source(size).T * (2 / width, 2 / height)  # GridSample counts from −1 to 1
        matrix[2] += (1 / width - 1, 1 / height - 1)
        values = np.ascontiguousarray(matrix, np.float32)
        binding = self._session.io_binding()
        binding.bind_ortvalue_input("picture", uploaded)
        binding.bind_cpu_input("matrix", values)
        address = batch.data_ptr() + row * size * size * 3
        binding.bind_output("crop", self._device, 0, np.uint8, [1, size, size, 3], address)
        self._session.run_with_iobinding(binding)


def _graph(size: int, repeat_edge: bool) -> bytes:
    y, x = np.mgrid[:size, :size]
    places = np.stack([x, y, np.ones_like(x)], -1)[None, ..., None].astype(np.float32)
    node = GraphBuilder()
    # Not a MatMul, which a GPU may do in TF32 and so miss by a third of a pixel.
    grid = node("ReduceSum", node("Mul", places, "matrix"), [3], keepdims=0)
    planes = node("Transpose", node("Cast", "picture", to=TensorProto.FLOAT), perm=[0, 3, 1, 2])
    sampled = node("GridSample", planes, grid, padding_mode="border" if repeat_edge else "zeros")
    rounded = node("Round", node("Transpose", sampled, perm=[0, 2, 3, 1]))
    crop = declared(node("Cast", rounded, to=TensorProto.UINT8, out="crop"), [1, size, size, 3], TensorProto.UINT8)
    inputs = [declared("picture", [1, "height", "width", 3], TensorProto.UINT8), declared("matrix", [3, 2])]
    return bytes(node.model(inputs, [crop]).SerializeToString())
