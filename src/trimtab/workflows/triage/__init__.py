"""Tells which test failures a profile caused, and why."""
