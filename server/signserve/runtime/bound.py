"""A network as a GPU wants it: at a few fixed batch sizes, with its buffers bound once.

A new input shape makes cuDNN search for its algorithms again, and TensorRT build an engine. So each size has a
session of its own, which is warmed up at start and never sees another shape. That also lets CUDA replay the session's
hundreds of kernels as one graph. The CPU provider runs all this too.
"""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from signserve.runtime.gpu_thread import on_gpu_thread
from signserve.runtime.library import onnxruntime
from signserve.runtime.network import CPU, open_session

BATCH_SIZES = (1, 8, 32)
_DTYPES = {"tensor(uint8)": np.uint8, "tensor(float)": np.float32}

Fill = Callable[[Sequence[Any]], None]  # on the GPU thread, writes the first rows of each input, an OrtValue


def device_of(provider: str) -> str:
    return "cpu" if provider == CPU else "cuda"


def engine_dir(cache_dir: Path, source: bytes, size: int) -> Path:
    """TensorRT's own key for an engine leaves out the weights, so the folder is named for the whole network."""
    return cache_dir / f"tensorrt-{onnxruntime.__version__}-{hashlib.sha256(source).hexdigest()[:16]}-{size}"


class _Size:
    """Only for the GPU thread. A run returns when its work is done, so nothing waits for the whole device."""

    def __init__(self, session: Any, size: int, device: str) -> None:
        self._session = session
        self._device = device
        self._binding = session.io_binding()
        self._inputs = []
        for value in session.get_inputs():
            zeros = np.zeros((size, *value.shape[1:]), _DTYPES[value.type])
            self._inputs.append(onnxruntime.OrtValue.ortvalue_from_numpy(zeros, device, 0))
            self._binding.bind_ortvalue_input(value.name, self._inputs[-1])
        names = [value.name for value in session.get_outputs()]
        for name in names:
            self._binding.bind_output(name, device)
        session.run_with_iobinding(self._binding)  # allocates the outputs, which every later run writes to again
        self._outputs = dict(zip(names, self._binding.get_outputs(), strict=True))

    def run(self, count: int, fill: Fill) -> list[NDArray[Any]]:
        fill(self._inputs)
        self._session.run_with_iobinding(self._binding)
        rows = self._session.io_binding()  # never run: it names the outputs' first rows, so the padding is not copied
        for name, value in self._outputs.items():
            shape = [count, *value.shape()[1:]]
            rows.bind_output(name, self._device, 0, _DTYPES[value.data_type()], shape, value.data_ptr())
        return [output.copy() for output in rows.copy_outputs_to_cpu()]  # on a CPU they may be views of the buffers


class BoundNetwork:
    """For a network whose first axis is the batch, and whose rows do not affect each other. Any thread may call it.

    TensorRT's engines are kept under `cache_dir`.
    """

    def __init__(self, source: bytes, provider: str, cache_dir: Path | None = None) -> None:
        axes = {value.type.tensor_type.shape.dim[0].dim_param for value in onnx.load_from_string(source).graph.input}
        self._sizes = {}
        for size in BATCH_SIZES:
            folder = cache_dir and engine_dir(cache_dir, source, size)
            session = on_gpu_thread(
                open_session, source, provider, fixed_axes=dict.fromkeys(axes, size), engine_dir=folder
            )
            self._sizes[size] = on_gpu_thread(_Size, session, size, device_of(provider))

    def __call__(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        max_batch_size = BATCH_SIZES[-1]
        parts = []
        for start in range(0, len(inputs[0]), max_batch_size):
            rows = [values[start : start + max_batch_size] for values in inputs]
            parts.append(self.run(len(rows[0]), partial(_upload, rows)))
        return [np.concatenate(outputs) for outputs in zip(*parts, strict=True)]

    def run(self, count: int, fill: Fill) -> list[NDArray[Any]]:
        """The outputs for the `count` rows that `fill` writes, in the smallest batch that holds them."""
        return on_gpu_thread(self._sizes[min(size for size in BATCH_SIZES if size >= count)].run, count, fill)


def _upload(inputs: Sequence[NDArray[Any]], buffers: Sequence[Any]) -> None:
    for rows, buffer in zip(inputs, buffers, strict=True):
        padded = np.zeros(buffer.shape(), rows.dtype)
        padded[: len(rows)] = rows
        buffer.update_inplace(padded)
