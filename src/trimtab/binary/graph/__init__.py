"""What refers to what in a linked file, and so what keeps each byte there."""
