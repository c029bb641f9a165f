"""Turns a verdict into a build option of the project's own."""
