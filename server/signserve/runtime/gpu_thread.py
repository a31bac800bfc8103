"""The one thread that uses the GPU.

ONNX Runtime keeps a CUDA graph for each thread that runs a session, so a second thread would capture every graph
again. A capture also fails if another thread allocates or copies on the device meanwhile.
"""

import os
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import ParamSpec, TypeVar

from signserve.errors import SignserveError
from signserve.runtime.library import onnxruntime

P = ParamSpec("P")
T = TypeVar("T")

_errors = onnxruntime.capi.onnxruntime_pybind11_state
# What a provider raises. A malformed network or input raises InvalidProtobuf, InvalidGraph or InvalidArgument.
_PROVIDER_ERRORS = (RuntimeError, _errors.Fail, _errors.EPFail, _errors.RuntimeException)
_LIBRARY_FAILURE = re.compile(r"\w+ failure \d+: [^;]+")  # such as CUDA's, after some lines of C++ signatures
_executor = ThreadPoolExecutor(1, thread_name_prefix="gpu")


def _start_anew() -> None:
    """A forked child has no such thread. CUDA fails there too, but then says so instead of never answering."""
    global _executor
    _executor = ThreadPoolExecutor(1, thread_name_prefix="gpu")


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_start_anew)


class GpuError(Exception):
    """Not a `SignserveError`: while serving it must be logged as the server's fault, not answered as a bad frame."""


def on_gpu_thread(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Waits for the result, so it must not be called from that thread."""
    future = _executor.submit(function, *args, **kwargs)
    try:
        return future.result()
    except _PROVIDER_ERRORS as error:
        text = " ".join(str(error).split())
        raise GpuError(found[0].strip() if (found := _LIBRARY_FAILURE.search(text)) else text) from error


@contextmanager
def explaining_gpu_errors() -> Iterator[None]:
    """For start-up, where the message is read by whoever can mend it."""
    try:
        yield
    except GpuError as error:
        advice = "Check the driver and free memory with nvidia-smi, or use --recogniser-device cpu or --device cpu."
        raise SignserveError("gpu_fault", f"A network failed on the GPU: {error}. {advice}", 500) from error
