"""What every use of a Dask cluster shares. Workers need no shared disk: only the client writes."""

import logging
import pickle
import threading
import time
import warnings
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from trimtab import __version__
from trimtab.base.errors import InputError, ToolMissingError, TrimtabError
from trimtab.base.store.files import cache_folder, digest
from trimtab.base.store.locks import SharedLock

try:
    _dask: Any = import_module("distributed")  # most of it has no types
except ImportError:
    raise ToolMissingError(
        "--cluster needs Dask.", 'In trimtab\'s checkout: pip install ".[cluster]"'
    ) from None

_CONNECT_SECONDS = 10
_WITHOUT_WORKERS_SECONDS = 120
_HOW_TO_START = (
    "Start a cluster with 'dask scheduler', then 'dask worker ADDRESS --nthreads 1' on each machine."
)

_one_at_a_time = threading.Lock()  # a process can supervise only one build, however many threads it has


class WorkersDied(InputError):
    pass


def connected(address: str) -> Any:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        _dask.comm.resolve_address(address)  # a client with a malformed one hangs as it is cleared away
        return _dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"Can't reach a Dask scheduler at {address}: {str(error)[:200]}.", _HOW_TO_START
        ) from None


def share(client: Any, job: object) -> Any:
    """Dask warns of a large graph. But as a task, unlike scattered data, the job outlives a worker."""
    with warnings.catch_warnings(action="ignore"):
        return client.submit(bytes, pickle.dumps(job))


def count_workers(client: Any) -> int:
    with suppress(OSError):
        return len(client.nthreads()) if client.status == "running" else 0
    return 0


def as_done(client: Any, tasks: Collection[Any]) -> Iterator[Any]:
    finished, last_seen = _dask.as_completed(list(tasks), loop=client.loop), time.monotonic()
    while not finished.is_empty():
        if ready := finished.next_batch(block=False):
            yield from ready
            continue
        time.sleep(0.2)
        last_seen = time.monotonic() if count_workers(client) else last_seen
        if time.monotonic() - last_seen > _WITHOUT_WORKERS_SECONDS:
            raise InputError(
                "The cluster has had no workers for two minutes.",
                f"Run this again to carry on. {_HOW_TO_START}",
            )


def result_of(task: Any) -> Any:
    try:
        return task.result()
    except _dask.KilledWorker:
        raise WorkersDied("Each worker that tried it died.") from None
    except TrimtabError as error:
        error.message = f"On a worker: {error.message}"
        raise
    except Exception as error:  # Dask's own, of many kinds
        raise InputError(
            f"The cluster failed: {str(error)[:300] or type(error).__name__}.",
            "The scheduler and each worker need this trimtab and Python. Run this again to carry on.",
        ) from None


def machine_lock() -> Path:
    """Workers share it while they build, and whoever times on their machine holds it alone."""
    return cache_folder() / "builds.lock"


@contextmanager
def working(version: str) -> Iterator[SharedLock]:
    """Around a task, on its worker. `version` is the client's."""
    if version != __version__:
        raise ToolMissingError(f"It has trimtab {__version__}.", f"Install {version} there.")
    with _one_at_a_time, closing(SharedLock(machine_lock())) as machine:
        yield machine


def worker_folder(*key: object) -> Path:
    return Path(_dask.get_worker().local_directory, "trimtab", digest(*key)[:10]).resolve()
