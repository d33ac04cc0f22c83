"""ONNX Runtime sessions, providers and model folders."""
