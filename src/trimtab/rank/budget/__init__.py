"""Finds the cheapest ONNX model within a quality budget: by low rank, by int8, or by both."""
