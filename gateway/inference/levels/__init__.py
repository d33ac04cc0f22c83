"""Level models: their folders, and running them on ONNX Runtime."""
