"""The check that the `train` extra is installed."""

from importlib.util import find_spec

from signserve.errors import SignserveError

_NEEDS = ("torch", "accelerate", "matplotlib", "onnxscript", "pyarrow", "safetensors", "tensorboard")


def need_extra() -> None:
    if missing := [name for name in _NEEDS if find_spec(name) is None]:
        message = f"This command needs the `train` extra ({', '.join(missing)} missing)."
        raise SignserveError("missing_extra", f"{message} In a clone of signserve, run `pip install '.[train]'`.")
