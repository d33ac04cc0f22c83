"""Torch to ONNX, and the check that both compute the same."""
