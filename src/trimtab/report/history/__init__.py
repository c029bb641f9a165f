"""History, in each of its forms."""
