"""Cargo, with no edit to the project."""
