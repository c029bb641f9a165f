"""Sizes and times, commit by commit. `parts.py` says what is measured, and `store/` keeps it."""
