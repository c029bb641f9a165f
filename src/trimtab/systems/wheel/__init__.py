"""Python wheels with native code."""
