"""A matrix to a core is faster than all cores on each matrix, at the sizes that models have."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import NamedTuple

from trimtab.base.process.machine import cores
from trimtab.rank.extra import is_installed

_MOST_THREADS = 8  # each holds a matrix, in float64


class Workers(NamedTuple):
    pool: ThreadPoolExecutor
    size: int


@contextmanager
def analysis_workers() -> Iterator[Workers]:
    """Without the rank extra, BLAS can't be told to share the cores, and keeps them for one worker."""
    with ExitStack() as stack:
        count = 1
        if is_installed("threadpoolctl"):
            count = min(cores(), _MOST_THREADS)
            stack.enter_context(import_module("threadpoolctl").threadpool_limits(cores() // count, "blas"))
        pool = ThreadPoolExecutor(count)
        stack.callback(pool.shutdown, cancel_futures=True)
        yield Workers(pool, count)
