"""The reports of `rank`."""
