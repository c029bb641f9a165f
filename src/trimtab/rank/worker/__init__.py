"""A model runs in a process of its own, since it can crash or hang its runtime."""
