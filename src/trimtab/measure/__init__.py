"""Runs a build's tests, and times it."""
