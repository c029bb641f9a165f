"""Shows progress and errors on standard error."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.text import Text

from trimtab.base.errors import TrimtabError, some_of
from trimtab.base.model.progress import Plan, Progress, ProgressStep
from trimtab.base.model.tuning import Tuning, TuningPlan
from trimtab.report import tuning_words as words
from trimtab.report.escape import printable

_WORTH_SAYING_SECONDS = 10


class TerminalProgress(Progress):
    """A line for each finished step. The running step shows too: live on a terminal, or each minute."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, highlight=False, soft_wrap=True)
        self._detail = ""
        self._warned: list[str] = []
        self._end = 0.0  # when the run is expected to end

    def plan(self, plan: Plan) -> None:
        width = max(map(len, plan.tasks))
        lines = [
            f"  {name:{width}}  {', '.join(tasks) or 'skip, since there is no [[train]] run'}"
            for name, tasks in plan.tasks.items()
        ]
        timing = f"time {some_of(plan.benchmarks)}, in up to {plan.max_rounds} rounds"
        lines.append(f"  Then {timing if plan.benchmarks else 'weigh them, with no [[benchmark]] to time'}.")
        self._console.print(Text(printable(f"Plan for {plan.project}:"), "bold"))
        self._console.print(Text(printable("\n".join(lines))))

    def tuning(self, plan: TuningPlan) -> None:
        self._console.print(Text(printable(f"Plan for {plan.project}:"), "bold"))
        self._console.print(Text(printable("\n".join(f"  {line}" for line in words.plan_lines(plan)))))

    def stopped(self, tuning: Tuning) -> None:
        said = f"{words.reason(tuning)}\nReport: {tuning.report}"
        self._console.print(
            Text.assemble((printable(f"\n{words.headline(tuning)} "), "bold"), printable(said))
        )

    def expect(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    @property
    def _time_left(self) -> str:
        left = self._end - time.monotonic()
        return f"  [about {rough_duration(left)} left]" if left >= _WORTH_SAYING_SECONDS else ""

    @contextmanager
    def step(self, title: str) -> Iterator[ProgressStep]:
        step, started, title = ProgressStep(), time.monotonic(), printable(title)
        self._detail = ""

        def running() -> Text:
            return Text.assemble(
                f"{time.monotonic() - started:5.0f} s  ",
                (f"{title}...", "bold"),
                (f"  {self._detail}{self._time_left}", "dim"),
            )

        if self._console.is_interactive:
            # Once a second: drawing competes with the workload that is being timed.
            with Live(console=self._console, get_renderable=running, refresh_per_second=1, transient=True):
                yield step
        else:
            with _every_minute(lambda: self._console.print(running())):
                yield step
        outcome = (f"  ({step.outcome})" if step.outcome else "") + self._time_left
        self._console.print(
            Text.assemble((f"{time.monotonic() - started:5.1f} s  ", "dim"), title, (outcome, "dim"))
        )

    def update(self, detail: str) -> None:
        self._detail = detail

    def warn(self, message: str) -> None:
        if any(message in each for each in self._warned):  # it was said as soon as it was known
            return
        self._warned.append(message)
        self._console.print(Text.assemble(("warning: ", "yellow"), printable(message)))


def rough_duration(seconds: float) -> str:
    if seconds < 55:
        return f"{round(seconds / 10) * 10} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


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
