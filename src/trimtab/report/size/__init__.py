"""A size report, in each of its forms."""
