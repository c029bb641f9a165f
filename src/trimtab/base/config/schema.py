"""trimtab.toml as it is written. docs/config.md describes each key."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from trimtab.base.model.profile import BASELINE, DEFAULT_PROFILES
from trimtab.base.model.timing import MIN_ROUNDS, MOST_ROUNDS, TimingLimits
from trimtab.base.model.workload import DEFAULT_TIMEOUT, ONLY_SUCCESS, Metric, ResultFormat

Seconds = Annotated[float, Meta(gt=0)]
Count = Annotated[int, Meta(ge=1)]
Percent = str | None
Command = str | tuple[str, ...]


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class ProjectTable(Table, frozen=True):
    name: str | None = None
    system: str | None = None  # systems/registry.py checks it, and the tests' runner
    source: str = "."
    compiler: str | None = None
    configure: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    scope: tuple[str, ...] = ()
    artifacts: tuple[str, ...] = ()
    strip: bool = True
    debug_info: bool = True
    copy_source: bool | None = None
    jobs: Count | None = None
    build: Command | None = None
    branch_records: bool = False


class WheelTable(Table, frozen=True):
    python: str | None = None
    isolated: bool = True
    requires: tuple[str, ...] = ()


class RunnerTable(Table, frozen=True):
    prefix: Command
    emulated: bool | None = None
    shell: bool | None = None
    push: Command | None = None
    pull: Command | None = None
    folder: str | None = None


class RunTable(Table, frozen=True):
    run: Command
    name: str | None = None
    env: dict[str, str] = {}
    stdin: str | None = None
    timeout: Seconds = DEFAULT_TIMEOUT
    inputs: tuple[str, ...] = ()
    server: Command | None = None
    ready: Command | None = None
    server_timeout: Seconds | None = None
    exit_codes: Annotated[tuple[Annotated[int, Meta(ge=0, le=255)], ...], Meta(min_length=1)] = ONLY_SUCCESS


class BenchmarkTable(RunTable, frozen=True):
    metric: Metric = "wall"
    format: ResultFormat | None = None
    check_output: bool = True
    mask: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()


class SuiteTable(Table, frozen=True):
    runner: str | None = None
    jobs: Count | None = None
    timeout: Seconds = DEFAULT_TIMEOUT
    targets: tuple[str, ...] = ()
    include: str | None = None
    exclude: str | None = None
    expectations: str | None = None
    random_addresses: bool = False
    reruns: Annotated[int, Meta(ge=10, le=10_000)] = 20
    run: Command | None = None
    rerun: Command | None = None
    junit: str | None = None
    env: dict[str, str] = {}


class ProfileTable(Table, frozen=True):
    extends: str | None = None
    knobs: dict[str, str | bool | int] = {}
    defines: tuple[str, ...] = ()
    cflags: tuple[str, ...] = ()
    ldflags: tuple[str, ...] = ()
    configure: tuple[str, ...] = ()
    training: str | None = None
    exclude: tuple[str, ...] = ()
    bolt: bool | None = None
    bolt_exclude: tuple[str, ...] = ()
    expectations: str | None = None
    compiler: str | None = None


class ChoiceTable(Table, frozen=True):
    compiler: str | None = None
    defines: tuple[str, ...] = ()
    cflags: tuple[str, ...] = ()
    ldflags: tuple[str, ...] = ()
    configure: tuple[str, ...] = ()


class TuneTable(Table, frozen=True):
    choice: dict[str, ChoiceTable] = {}


class EvaluateTable(Table, frozen=True):
    profiles: tuple[str, ...] = DEFAULT_PROFILES


class TimingTable(Table, frozen=True):
    max_rounds: Annotated[int, Meta(ge=MIN_ROUNDS, le=MOST_ROUNDS)] = TimingLimits.max_rounds
    max_seconds: Seconds = TimingLimits.max_seconds


class DecisionTable(Table, frozen=True):
    min_gain: Percent = None
    speed_gain: Percent = None
    size_gain: Percent = None
    max_slowdown: Percent = None
    max_growth: Percent = None
    offer_size_gain: Percent = None
    offer_slowdown: Percent = None
    confirm_under: Percent = None
    prefer: Literal["speed", "size"] | None = None
    max_other_clock: Percent = None
    max_memory: Percent = None


class BudgetTable(Table, frozen=True):
    artifact: str | None = None
    profile: str | None = None
    metric: str | None = None
    max: str | int | None = None
    max_growth: str | int | None = None
    measure: Literal["file", "loaded", "memory"] = "file"


class MetricTable(RunTable, frozen=True):
    unit: str = ""
    exact: bool | None = None
    pattern: str | None = None


class HistoryTable(Table, frozen=True):
    profiles: Annotated[tuple[str, ...], Meta(min_length=1)] = (BASELINE,)
    files: tuple[str, ...] = ()
    benchmarks: bool = True
    footprint: bool = True
    runs: Count = 10
    max_slowdown: str = "5%"
    keep: Annotated[int, Meta(ge=0)] = 100
    keep_debug: bool = False
    store: str | None = None
    branch: str = "trimtab-history"


class ConfigFile(Table, frozen=True):
    project: ProjectTable = ProjectTable()
    train: tuple[RunTable, ...] = ()
    benchmark: tuple[BenchmarkTable, ...] = ()
    wheel: WheelTable = WheelTable()
    runner: RunnerTable | None = None
    tests: SuiteTable = SuiteTable()
    profile: dict[str, ProfileTable] = {}
    evaluate: EvaluateTable = EvaluateTable()
    tune: TuneTable = TuneTable()
    timing: TimingTable = TimingTable()
    decision: DecisionTable = DecisionTable()
    budget: tuple[BudgetTable, ...] = ()
    metric: tuple[MetricTable, ...] = ()
    history: HistoryTable = HistoryTable()
    footprint: dict[str, Any] = {}  # config/footprint.py has its form
