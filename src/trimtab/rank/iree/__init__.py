"""Compiles a model with stock IREE, once as it is and once with traces, and runs both."""
