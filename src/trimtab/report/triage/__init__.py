"""Triage's result: for a terminal, a pull request and a CI service."""
