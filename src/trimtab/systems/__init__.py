"""Build systems. Each is a `base.Builder`."""
