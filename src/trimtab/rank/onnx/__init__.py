"""Reads ONNX models, captures their operands on ONNX Runtime, and factors their weights."""
