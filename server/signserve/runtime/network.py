"""One ONNX network on one provider."""

from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from signserve.errors import SignserveError
from signserve.runtime.library import onnxruntime

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"
TENSORRT = "TensorrtExecutionProvider"


def open_session(source: Path | bytes, provider: str, engine_dir: Path | None = None) -> Any:
    """A session that keeps to one core a call. TensorRT keeps the engine that it builds in `engine_dir`."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    providers: list[Any] = [provider]
    if provider == TENSORRT:
        cache = {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(engine_dir)} if engine_dir else {}
        providers = [(TENSORRT, {"trt_fp16_enable": True, **cache}), CUDA]  # CUDA takes the nodes that it cannot
    session = onnxruntime.InferenceSession(source, options, providers=providers)
    session.disable_fallback()
    if session.get_providers()[0] != provider:
        raise SignserveError("no_cuda", f"ONNX Runtime could not load the driver or the libraries of {provider}", 500)
    return session


class Network:
    """Any number of threads may call it at once."""

    def __init__(self, source: Path | bytes, provider: str = CPU) -> None:
        self._session = open_session(source, provider)
        self._inputs = [value.name for value in self._session.get_inputs()]
        self._outputs = [value.name for value in self._session.get_outputs()]

    def __call__(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        outputs: list[NDArray[Any]] = self._session.run(self._outputs, dict(zip(self._inputs, inputs, strict=True)))
        return outputs
