"""A Siformer's bundle: its readout, ONNX files, calibration, references and card."""
