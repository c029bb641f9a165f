"""Runs a project's tests, says how they died, and keeps the list of those expected to fail."""
