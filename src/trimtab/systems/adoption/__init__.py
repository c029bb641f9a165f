"""What every system's writer of adopt's files shares."""
