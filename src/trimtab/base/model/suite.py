"""What running a project's tests gives."""

from typing import Literal

from msgspec import Struct

Result = Literal["passed", "failed", "skipped"]
DeathKind = Literal["exit", "signal", "timeout", "out-of-memory", "windows", "flood", "build", "check"]


class Death(Struct, frozen=True):
    """How a test failed. `check` is a verdict of the runner's, such as a failed assertion in pytest."""

    kind: DeathKind
    text: str  # to follow the test's name: "died of SIGSEGV"
    status: int | None = None  # the exit status that was decoded
    signal: str | None = None


class Outcome(Struct, frozen=True):
    result: Result
    death: Death | None = None
    output: str = ""  # its head and tail, kept only for a failure
    seconds: float = 0.0
    beside: tuple[str, ...] = ()  # for a failure, the tests that ran with it or just before
    started: bool = True  # False for a failure that came before any test could run

    @property
    def failed(self) -> bool:
        return self.result == "failed"

    @property
    def unbuilt(self) -> bool:
        return self.death is not None and self.death.kind == "build"

    @property
    def hung(self) -> bool:
        return self.death is not None and self.death.kind in ("timeout", "flood")


Outcomes = dict[str, Outcome]
