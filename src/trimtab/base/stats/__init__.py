"""The statistics of timing. docs/timing.md explains the method."""
