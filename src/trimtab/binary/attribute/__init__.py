"""From what a format declares to an owner for each byte, the same way for every format."""
