"""Build systems. Each has a folder, and a row in `registry.py`."""
