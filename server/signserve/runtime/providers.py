"""Which of ONNX Runtime's providers to use, and why."""

from dataclasses import dataclass
from functools import cache
from importlib import metadata
from typing import Literal

import numpy as np
from onnx import TensorProto, helper

from signserve.errors import SignserveError
from signserve.runtime.library import onnxruntime
from signserve.runtime.network import CPU, CUDA, TENSORRT, Network

Device = Literal["auto", "cpu", "cuda", "tensorrt"]
_GET_CUDA = "Run `pip uninstall -y onnxruntime onnxruntime-gpu && pip install 'onnxruntime-gpu[cuda,cudnn]'`"


@dataclass(frozen=True)
class Provider:
    name: str
    reason: str

    @property
    def for_models(self) -> str:
        """TensorRT is for the tracker alone: a recogniser is too small to repay building its engines."""
        return CUDA if self.name == TENSORRT else self.name


def installed_builds() -> dict[str, str]:
    """The version of each of onnxruntime and onnxruntime-gpu that is installed."""
    found = {(package.name or "").lower().replace("_", "-"): package for package in metadata.distributions()}
    return {name: found[name].version for name in ("onnxruntime", "onnxruntime-gpu") if name in found}


def choose_provider(device: Device) -> Provider:
    """Never falls back in silence: `cuda` and `tensorrt` fail if they cannot be had, and `auto` gives its reason."""
    if len(installed_builds()) > 1:
        message = f"onnxruntime and onnxruntime-gpu are both installed, and overwrite each other. {_GET_CUDA}."
        raise SignserveError("runtime_conflict", message, 500)
    if device == "cpu":
        return Provider(CPU, "the CPU was asked for")
    if obstacle := _obstacle(CUDA):
        if device == "auto":
            return Provider(CPU, obstacle)
        raise SignserveError("no_cuda", f"CUDA cannot be used: {obstacle}. {_GET_CUDA}, or use --device cpu.", 500)
    if device != "tensorrt":
        return Provider(CUDA, "a CUDA device is available")
    if obstacle := _obstacle(TENSORRT):
        advice = "Install the TensorRT release that this ONNX Runtime was built for, or use --device cuda."
        raise SignserveError("no_tensorrt", f"TensorRT cannot be used: {obstacle}. {advice}", 500)
    return Provider(TENSORRT, "TensorRT was asked for")


@cache
def _obstacle(provider: str) -> str | None:
    if provider not in onnxruntime.get_available_providers():
        return "the installed onnxruntime is the CPU build" if provider == CUDA else "this onnxruntime lacks it"
    # A listed provider may still lack its driver, or cuDNN; only running a convolution tells.
    x, w, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 1, 1, 1]) for name in "xwy")
    graph = helper.make_graph([helper.make_node("Conv", ["x", "w"], ["y"])], "probe", [x, w], [y])
    probe = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    try:
        if hasattr(onnxruntime, "preload_dlls"):
            onnxruntime.preload_dlls()
        Network(probe.SerializeToString(), provider)(*np.ones((2, 1, 1, 1, 1), np.float32))
    except Exception as error:  # ONNX Runtime's own exceptions share no narrower base
        return str(error)
    return None
