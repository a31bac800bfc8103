"""Loading ONNX networks, and the choice of device."""
