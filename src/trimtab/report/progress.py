"""Shows progress and errors on standard error."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.text import Text

from trimtab.errors import TrimtabError
from trimtab.model.progress import Progress, Step
from trimtab.report.escape import printable


class TerminalProgress(Progress):
    """A line for each finished step. The running step shows too: live on a terminal, or each minute."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, highlight=False, soft_wrap=True)
        self._detail = ""

    @contextmanager
    def step(self, title: str) -> Iterator[Step]:
        step, started, title = Step(), time.monotonic(), printable(title)
        self._detail = ""

        def running() -> Text:
            return Text.assemble(
                f"{time.monotonic() - started:5.0f} s  ",
                (f"{title}...", "bold"),
                (f"  {self._detail}", "dim"),
            )

        if self._console.is_interactive:
            # Once a second: drawing competes with the workload that is being timed.
            with Live(console=self._console, get_renderable=running, refresh_per_second=1, transient=True):
                yield step
        else:
            with _every_minute(lambda: self._console.print(running())):
                yield step
        outcome = f"  ({step.outcome})" if step.outcome else ""
        self._console.print(
            Text.assemble((f"{time.monotonic() - started:5.1f} s  ", "dim"), title, (outcome, "dim"))
        )

    def update(self, detail: str) -> None:
        self._detail = detail

    def warn(self, message: str) -> None:
        self._console.print(Text.assemble(("warning: ", "yellow"), printable(message)))


@contextmanager
def _every_minute(action: Callable[[], None]) -> Iterator[None]:
    """Some CI services end a job that stays silent."""
    done = threading.Event()

    def repeat() -> None:
        while not done.wait(60):
            action()

    threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def print_error(error: TrimtabError) -> None:
    console = Console(stderr=True, highlight=False, soft_wrap=True)
    console.print(Text.assemble(("error: ", "bold red"), printable(error.message)))
    if error.log:
        console.print(Text(printable(f"  log: {error.log}")))
    if error.hint:
        console.print(Text(printable(f"  {error.hint}")))
