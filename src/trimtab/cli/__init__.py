"""The commands. Each parses, calls and renders."""
