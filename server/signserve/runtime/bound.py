"""A network as a GPU wants it: at a few fixed batch sizes, with its buffers bound once.

A new input shape makes cuDNN search for its algorithms again, and TensorRT build an engine. So each size has a
session of its own, which is warmed up at start and never sees another shape. The CPU provider runs all this too.
"""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from signserve.runtime.library import onnxruntime
from signserve.runtime.network import CPU, open_session

BATCH_SIZES = (1, 8, 32)
_DTYPES = {"tensor(uint8)": np.uint8, "tensor(float)": np.float32}

Fill = Callable[[Sequence[Any]], None]  # writes the first rows of each input, an OrtValue on the device


def device_of(provider: str) -> str:
    return "cpu" if provider == CPU else "cuda"


class _Size:
    def __init__(self, session: Any, size: int, device: str) -> None:
        self._session = session
        self._binding = session.io_binding()
        self._lock = threading.Lock()
        self._inputs = []
        for value in session.get_inputs():
            zeros = np.zeros((size, *value.shape[1:]), _DTYPES[value.type])
            self._inputs.append(onnxruntime.OrtValue.ortvalue_from_numpy(zeros, device, 0))
            self._binding.bind_ortvalue_input(value.name, self._inputs[-1])
        for value in session.get_outputs():
            self._binding.bind_output(value.name, device)
        self.run(size, lambda _: None)

    def run(self, count: int, fill: Fill) -> list[NDArray[Any]]:
        with self._lock:
            fill(self._inputs)
            self._binding.synchronize_inputs()
            self._session.run_with_iobinding(self._binding)
            self._binding.synchronize_outputs()
            return [output[:count].copy() for output in self._binding.copy_outputs_to_cpu()]


class BoundNetwork:
    """For a network whose first axis is the batch, and whose rows do not affect each other. Any thread may call it."""

    def __init__(self, source: bytes, provider: str, engine_dir: Path | None = None) -> None:
        self._sizes = {}
        for size in BATCH_SIZES:
            session = open_session(source, provider, engine_dir and engine_dir.with_name(f"{engine_dir.name}-{size}"))
            self._sizes[size] = _Size(session, size, device_of(provider))

    def __call__(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        max_batch_size = BATCH_SIZES[-1]
        parts = []
        for start in range(0, len(inputs[0]), max_batch_size):
            rows = [values[start : start + max_batch_size] for values in inputs]
            parts.append(self.run(len(rows[0]), partial(_upload, rows)))
        return [np.concatenate(outputs) for outputs in zip(*parts, strict=True)]

    def run(self, count: int, fill: Fill) -> list[NDArray[Any]]:
        """The outputs for the `count` rows that `fill` writes, in the smallest batch that holds them."""
        return self._sizes[min(size for size in BATCH_SIZES if size >= count)].run(count, fill)


def _upload(inputs: Sequence[NDArray[Any]], buffers: Sequence[Any]) -> None:
    for rows, buffer in zip(inputs, buffers, strict=True):
        padded = np.zeros(buffer.shape(), rows.dtype)
        padded[: len(rows)] = rows
        buffer.update_inplace(padded)
