"""Reads and checks trimtab.toml."""
