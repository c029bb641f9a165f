"""What `init` finds in a project."""

from msgspec import Struct

from trimtab.base.model import FORMAT
from trimtab.base.model.workload import ResultFormat


class LikelyBenchmark(Struct, frozen=True):
    """A command that may serve as a benchmark."""

    name: str
    run: tuple[str, ...]
    format: ResultFormat | None = None


class Survey(Struct, kw_only=True):
    format: int = FORMAT
    project: str
    system: str
    source: str = "."
    compiler: str | None = None
    compiles_rust: bool = False  # in a system that usually compiles C
    configure: list[str] = []
    targets: list[str] = []
    scope: list[str] = []
    artifacts: list[str] = []
    left_out: list[str] = []  # programs and libraries that don't seem to ship
    programs: list[str] = []  # as a workload would name them, the likeliest first
    runner: str | None = None  # None if no tests were found
    tests: int | None = None  # None where only running them would tell
    requires: list[str] = []  # what a wheel's tests need
    benchmarks: list[LikelyBenchmark] = []
    config: str = ""  # the file's path
    text: str = ""
    written: bool = False
    warnings: list[str] = []
