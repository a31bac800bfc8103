"""The one place that loads ONNX Runtime."""

import os
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray

from signserve.errors import SignserveError

# Official builds send telemetry unless this is set before they load.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

Device = Literal["auto", "cpu", "cuda"]
CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_GET_CUDA = "Run `pip uninstall -y onnxruntime onnxruntime-gpu && pip install 'onnxruntime-gpu[cuda,cudnn]'`"


@dataclass(frozen=True)
class Provider:
    name: str
    reason: str


def choose_provider(device: Device) -> Provider:
    """Never falls back in silence: `cuda` fails if it cannot be had, and `auto` gives its reason."""
    builds = {(package.name or "").lower().replace("_", "-") for package in metadata.distributions()}
    if {"onnxruntime", "onnxruntime-gpu"} <= builds:
        message = f"onnxruntime and onnxruntime-gpu are both installed, and overwrite each other. {_GET_CUDA}."
        raise SignserveError("runtime_conflict", message, 500)
    if device == "cpu":
        return Provider(CPU, "the CPU was asked for")
    obstacle = _cuda_obstacle()
    if obstacle is None:
        return Provider(CUDA, "a CUDA device is available")
    if device == "cuda":
        raise SignserveError("no_cuda", f"CUDA cannot be used: {obstacle}. {_GET_CUDA}, or use --device cpu.", 500)
    return Provider(CPU, obstacle)


def _cuda_obstacle() -> str | None:
    if CUDA not in onnxruntime.get_available_providers():
        return "the installed onnxruntime is the CPU build"
    from onnx import TensorProto, helper

    # A listed provider may still lack its driver or libraries; only making a session tells.
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "probe", [x], [y])
    probe = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    try:
        if hasattr(onnxruntime, "preload_dlls"):
            onnxruntime.preload_dlls()
        Network(probe.SerializeToString(), CUDA)
    except Exception as error:  # ONNX Runtime's own exceptions share no narrower base
        return str(error)
    return None


class Network:
    """An ONNX network. Any number of threads may call it at once; each call keeps to one core."""

    def __init__(self, source: Path | bytes, provider: str = CPU) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(source, options, providers=[provider])
        self._session.disable_fallback()
        if self._session.get_providers()[0] != provider:
            raise SignserveError("no_cuda", "ONNX Runtime could not load the CUDA driver or its libraries", 500)
        self._inputs = [value.name for value in self._session.get_inputs()]
        self._outputs = [value.name for value in self._session.get_outputs()]

    def __call__(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        outputs: list[NDArray[Any]] = self._session.run(self._outputs, dict(zip(self._inputs, inputs, strict=True)))
        return outputs
