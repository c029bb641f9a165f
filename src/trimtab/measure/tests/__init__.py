"""A project's tests on one build, and the failures that are expected of them."""
