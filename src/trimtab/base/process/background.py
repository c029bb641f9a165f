"""Runs a function on another core, in a fork. Only a process with no other threads may do this."""

import os
import sys
from collections.abc import Callable


def has_spare_core() -> bool:
    return hasattr(os, "sched_getaffinity") and len(os.sched_getaffinity(0)) > 1


def in_background(work: Callable[[], bytes]) -> Callable[[], bytes | None]:
    """Gives a function that waits for the result, which is None if anything went wrong."""
    if sys.platform == "win32":
        return lambda: None
    source, sink = os.pipe()
    try:
        child = os.fork()
    except OSError:
        os.close(source)
        os.close(sink)
        return lambda: None
    if not child:
        try:
            os.close(source)  # so that the write fails, and the child ends, if the parent has gone
            with open(sink, "wb") as pipe:
                pipe.write(work())
            os._exit(0)
        finally:
            os._exit(1)
    os.close(sink)

    def wait() -> bytes | None:
        with open(source, "rb") as pipe:
            result = pipe.read()
        return None if os.waitpid(child, 0)[1] else result

    return wait
