"""Typed values that the layers pass to each other. Result types are also the JSON output."""

FORMAT = 1
