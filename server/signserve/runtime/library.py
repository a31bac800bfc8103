"""The one place that loads ONNX Runtime."""

import os

# Official builds send telemetry unless this is set before they load.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

__all__ = ["onnxruntime"]
