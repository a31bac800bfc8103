"""Which of ONNX Runtime's providers to use, and why."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from typing import Literal

import numpy as np

from signserve.errors import SignserveError
from signserve.runtime.gpu_thread import GpuError
from signserve.runtime.graphs import GraphBuilder, declared
from signserve.runtime.library import onnxruntime
from signserve.runtime.network import CPU, CUDA, TENSORRT, Network

Device = Literal["auto", "cpu", "cuda", "tensorrt"]
RecogniserDevice = Literal["auto", "cpu"]
_INSTALL_CUDA = "`pip uninstall -y onnxruntime onnxruntime-gpu && pip install 'onnxruntime-gpu[cuda,cudnn]'`"
_GET_CUDA = f"Run {_INSTALL_CUDA}"
_FIND_CUDA = f"Check that nvidia-smi finds the card; a container needs --gpus all. If it does, run {_INSTALL_CUDA}"
_GET_TENSORRT = "Run `pip install 'tensorrt-cu13-libs<11'`"
_CHECK_DRIVER = "Check with nvidia-smi that the card and its driver support this onnxruntime-gpu's CUDA release"


@dataclass(frozen=True)
class Provider:
    name: str
    reason: str
    models_on_cpu: bool = False

    @property
    def for_models(self) -> str:
        """TensorRT is for the tracker alone: a recogniser is too small to repay building its engines."""
        return CPU if self.models_on_cpu or self.name == CPU else CUDA


def installed_builds() -> dict[str, str]:
    """The version of each of onnxruntime and onnxruntime-gpu that is installed."""
    found = {(package.name or "").lower().replace("_", "-"): package for package in metadata.distributions()}
    return {name: found[name].version for name in ("onnxruntime", "onnxruntime-gpu") if name in found}


def choose_provider(device: Device, recogniser_device: RecogniserDevice = "auto") -> Provider:
    """Never falls back in silence: `cuda` and `tensorrt` fail if they cannot be had, and `auto` gives its reason."""
    if len(installed_builds()) > 1:
        message = f"onnxruntime and onnxruntime-gpu are both installed, and overwrite each other. {_GET_CUDA}."
        raise SignserveError("runtime_conflict", message, 500)
    if device == "cpu":
        return Provider(CPU, "the CPU was asked for")
    if fault := _why_unusable(CUDA):
        cause, advice = fault
        if device == "auto":
            return Provider(CPU, cause)
        raise SignserveError("no_cuda", f"CUDA cannot be used: {cause}. {advice}, or use --device cpu.", 500)
    keep_on_cpu = recogniser_device == "cpu"
    note = ", and the recognisers are kept on the CPU" if keep_on_cpu else ""
    if device != "tensorrt":
        return Provider(CUDA, f"a CUDA device is available{note}", keep_on_cpu)
    if fault := _why_unusable(TENSORRT):
        cause, advice = fault
        raise SignserveError("no_tensorrt", f"TensorRT cannot be used: {cause}. {advice}, or use --device cuda.", 500)
    return Provider(TENSORRT, f"TensorRT was asked for{note}", keep_on_cpu)


@cache
def _why_unusable(provider: str) -> tuple[str, str] | None:
    """The cause, and advice."""
    if provider not in onnxruntime.get_available_providers():
        cause = "the installed onnxruntime is the CPU build" if provider == CUDA else "this onnxruntime lacks it"
        return cause, _GET_CUDA
    # Libraries that pip installed are not on the loader's path.
    if provider == CUDA:
        onnxruntime.preload_dlls()
    else:
        with suppress(ImportError):  # TensorRT may be the system's own
            import tensorrt_libs  # noqa: F401
    try:
        probe(provider)
    except SignserveError as error:
        return error.message, _FIND_CUDA if provider == CUDA else _GET_TENSORRT
    except GpuError as error:
        return str(error), _CHECK_DRIVER
    return None


def probe(provider: str) -> None:
    """Runs a kernel each of cuDNN, cuBLAS and ONNX Runtime itself. They are built for different ranges of cards."""
    node = GraphBuilder()
    node("Neg", node("MatMul", node("Conv", "x", "w"), "w"), out="y")
    x, w, y = (declared(name, [1, 1, 1, 1]) for name in "xwy")
    inputs = (np.full((1, 1, 1, 1), value, np.float32) for value in (2, 3))
    result = Network(node.model([x, w], [y]).SerializeToString(), provider)(*inputs)[0].item()
    if result != -18:  # a kernel that cannot be launched does not always raise
        raise GpuError(f"a test network gave {result:g} instead of -18")
