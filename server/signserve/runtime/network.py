"""One ONNX network on one provider."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from signserve.errors import SignserveError
from signserve.runtime.gpu_thread import on_gpu_thread
from signserve.runtime.library import onnxruntime

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"
TENSORRT = "TensorrtExecutionProvider"


def open_session(
    source: Path | bytes,
    provider: str,
    *,
    fixed_axes: Mapping[str, int] | None = None,
    engine_dir: Path | None = None,
) -> Any:
    """A session that keeps to one core a call. TensorRT keeps the engine that it builds in `engine_dir`.

    With `fixed_axes`, a length for each named axis, CUDA captures the first run as a graph and then replays it.
    The caller must keep to one thread and to the same buffers.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    for axis, length in (fixed_axes or {}).items():
        options.add_free_dimension_override_by_name(axis, length)
    # TF32 would round float32 to ten bits, and the models' thresholds were chosen with all of them.
    cuda = {"use_tf32": 0, "enable_cuda_graph": int(provider == CUDA and fixed_axes is not None)}
    cache = {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(engine_dir)} if engine_dir else {}
    providers = {
        CPU: [CPU],
        CUDA: [(CUDA, cuda)],
        TENSORRT: [(TENSORRT, {"trt_fp16_enable": True, **cache}), (CUDA, cuda)],  # CUDA takes the nodes that it cannot
    }
    session = onnxruntime.InferenceSession(source, options, providers=providers[provider], enable_fallback=False)
    if session.get_providers()[0] != provider:
        raise SignserveError("no_cuda", f"ONNX Runtime could not load the driver or the libraries of {provider}", 500)
    return session


class Network:
    """Any number of threads may call it at once."""

    def __init__(self, source: Path | bytes, provider: str = CPU) -> None:
        self._is_on_gpu = provider != CPU
        self._session = on_gpu_thread(open_session, source, provider) if self._is_on_gpu else open_session(source, CPU)
        self._inputs = [value.name for value in self._session.get_inputs()]
        self._outputs = [value.name for value in self._session.get_outputs()]

    def __call__(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        run = self._session.run
        feed = dict(zip(self._inputs, inputs, strict=True))
        return list(on_gpu_thread(run, self._outputs, feed) if self._is_on_gpu else run(self._outputs, feed))
