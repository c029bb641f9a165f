"""Searches the knobs for the smallest or the fastest build, and judges what it finds afresh."""
