"""For a command whose time is mostly start-up. Only a process that is trimtab's own may do these things."""

import gc
import os
from importlib import import_module

_THREADS = "OPENBLAS_NUM_THREADS"


def start_quickly() -> None:
    gc.disable()  # it would walk every name many times over, and find nothing
    if _THREADS not in os.environ:
        os.environ[_THREADS] = "1"  # nothing here uses BLAS, whose threads start slowly
        import_module("numpy")
        del os.environ[_THREADS]  # the user's workloads must not inherit it
