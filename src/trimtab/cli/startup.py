"""For a command whose time is mostly start-up. Only a process that is trimtab's own may do these things."""

import gc
import os
import sys
from importlib import import_module
from importlib.machinery import PathFinder
from types import ModuleType
from typing import Any

_THREADS = "OPENBLAS_NUM_THREADS"
_ONLY_DOCSTRINGS = ("numpy._core._add_newdocs", "numpy._core._add_newdocs_scalars")


def start_quickly() -> None:
    gc.disable()  # it would walk every name many times over, and find nothing
    if sys.platform == "linux" and "numpy" not in sys.modules:  # elsewhere, its __init__ finds its libraries
        given = _THREADS in os.environ
        os.environ.setdefault(_THREADS, "1")  # nothing here uses BLAS, whose threads start slowly
        _import_numpy_core()
        if not given:  # the user's workloads must not inherit it
            del os.environ[_THREADS]


def _import_numpy_core() -> None:
    """Half of NumPy's import is linalg, lib and docstrings. They load only if something asks for them."""
    spec = PathFinder.find_spec("numpy")
    if not (spec and spec.loader and spec.submodule_search_locations):
        return
    package, loader = ModuleType("numpy"), spec.loader

    def import_the_rest(name: str) -> Any:
        vars(package).pop("__getattr__", None)
        loader.exec_module(package)
        return getattr(package, name)

    vars(package).update(
        __spec__=spec, __path__=spec.submodule_search_locations, __file__=spec.origin, __package__="numpy"
    )
    sys.modules.update({name: ModuleType(name) for name in _ONLY_DOCSTRINGS}, numpy=package)
    try:
        vars(package)["_NoValue"] = import_module("numpy._globals")._NoValue
        core = import_module("numpy._core")
        vars(package).update(
            {name: getattr(core, name) for name in core.__all__}, __getattr__=import_the_rest
        )
    except (ImportError, AttributeError):  # a later NumPy is laid out otherwise
        import_the_rest("ndarray")
