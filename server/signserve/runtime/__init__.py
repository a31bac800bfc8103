"""Running ONNX networks: the choice of device, batching, and the threads that do the work."""
