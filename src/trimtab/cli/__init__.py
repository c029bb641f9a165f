"""The commands. Each parses, calls and renders, and imports its logic only then, so that --help is quick."""
