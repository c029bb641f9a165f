"""Ends the worker when a call of the model takes too long, and says which input a call failed on."""

import faulthandler
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

from trimtab.base.errors import InputError
from trimtab.rank.capture.calls import RunError

_LONGEST = 30 * 24 * 3600.0  # faulthandler's timer overflows at 49 days on Windows


class Watchdog:
    """faulthandler's timer needs no lock of Python's, which a runtime that hangs may hold."""

    def __init__(self, seconds: float, evidence: IO[str], announce: Callable[[str], None]) -> None:
        self._seconds, self._evidence, self._announce = min(seconds, _LONGEST), evidence, announce

    @contextmanager
    def watching(self, label: str) -> Iterator[None]:
        self._announce(label)
        self._start()
        try:
            yield
        except RunError as error:
            raise InputError(
                f"The model failed on {label}: {error}.", "Check the input's sizes and values."
            ) from None
        finally:
            faulthandler.cancel_dump_traceback_later()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For the analysis, whose time is not the model's."""
        faulthandler.cancel_dump_traceback_later()
        yield
        self._start()

    def _start(self) -> None:
        faulthandler.dump_traceback_later(self._seconds, file=self._evidence, exit=True)
