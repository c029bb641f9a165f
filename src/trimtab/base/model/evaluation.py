"""What an evaluation gives."""

from dataclasses import dataclass
from typing import Literal

from msgspec import Struct, field

from trimtab.base.model import FORMAT
from trimtab.base.model.builds import ProfileBuild
from trimtab.base.model.share import TimeShare
from trimtab.base.model.size import SizeReport
from trimtab.base.model.timing import Comparison, Measurement
from trimtab.base.model.triage import Finding, JobLimit

Decision = Literal["ship", "offer", "document", "defer", "reject"]
CheckName = Literal["ran", "tests", "interface", "output", "size", "time", "costs", "training"]


def percent(fraction: float) -> str:
    """Without its sign, for the sentences of a verdict."""
    size = abs(fraction) * 100
    return f"{size:.0f}%" if size >= 9.95 else f"{size:.1f}%"


@dataclass(frozen=True)
class Thresholds:
    """Fractions of the reference's time or size. docs/decisions.md shows how they combine."""

    min_gain: float = 0.02
    speed_gain: float = 0.05
    size_gain: float = 0.05
    max_slowdown: float = 0.03
    max_growth: float = 0.10
    offer_size_gain: float = 0.10
    offer_slowdown: float = 0.50
    confirm_under: float = 0.03
    prefer: Literal["speed", "size"] = "speed"
    max_other_clock: float = 0.05
    max_memory: float = 0.10


class VerdictCheck(Struct, frozen=True):
    name: CheckName
    result: Literal["passed", "unmet", "failed"]  # unmet caps the decision at offer, and failed rejects
    finding: str


class LinkerEffect(Struct, frozen=True):
    """The baseline, linked by a profile's linker. Its sizes are None if that failed."""

    linker: str
    bytes: int | None
    loaded_bytes: int | None
    finding: str


class SuiteSummary(Struct, frozen=True):
    total: int
    passed: int
    broken: tuple[str, ...] = ()  # they pass on the baseline
    preexisting: tuple[str, ...] = ()
    unsteady: tuple[str, ...] = ()  # flaky, or failing only beside other tests
    absent: tuple[str, ...] = ()  # those of the broken that this build skips or lacks
    masked: tuple[str, ...] = ()  # the baseline passes them, and this profile's expectations excuse them
    findings: tuple[Finding, ...] = ()
    job_limit: JobLimit | None = None
    ran: tuple[str, ...] = ()  # the shipped files that its passing tests ran or loaded
    vouches: bool = False  # they ran those, or objects that those are made of
    idle: tuple[str, ...] = ()  # passing tests that ran something else in place of the shipped code


class OutputCheck(Struct, frozen=True):
    benchmark: str
    outcome: Literal["same", "changed", "failed", "unchecked"]
    detail: str | None = None
    differs: bool = False  # unchecked, since it differed in too few runs to blame the build
    ran: tuple[str, ...] = ()  # the shipped files that the benchmark ran or loaded
    vouches: bool = True  # False if it was not seen to run those, or objects that those are made of


class ProfileVerdict(ProfileBuild, kw_only=True):
    settings: list[str] = field(
        default_factory=list
    )  # its own defines and options, which may turn features off
    checks: list[VerdictCheck] = field(default_factory=list)
    tests: SuiteSummary | None = None
    outputs: list[OutputCheck] = field(default_factory=list)
    measurements: list[Measurement] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)  # against the baseline
    reference: str | None = None  # for BOLT, the profile that it must beat
    reference_comparisons: list[Comparison] = field(default_factory=list)
    size_ratio: float | None = None
    loaded_ratio: float | None = None
    credited_ratio: float | None = None  # the change in size that decides
    linker: str | None = None  # if it is not the baseline's
    size_changes: list[SizeReport] = field(default_factory=list)  # against the baseline, one for each source
    decision: Decision | None = None
    why: str = ""


class Machine(Struct, frozen=True):
    system: str
    processor: str
    cores: int
    memory_bytes: int


class Cost(Struct, frozen=True):
    total_seconds: float
    own_seconds: float  # while none of the programs that trimtab starts was running


class Evaluation(Struct, kw_only=True):
    format: int = FORMAT
    project: str
    baseline: str
    recommended: str
    why: str
    report: str
    profiles: list[ProfileVerdict]
    linkers: list[LinkerEffect] = field(default_factory=list)
    time_shares: list[TimeShare] = field(default_factory=list)  # one for each benchmark
    thresholds: Thresholds
    criteria: str | None = None  # the same only for the same tests, benchmarks and thresholds
    warnings: list[str]
    machine: Machine
    tools: dict[str, str]
    date: str
    cost: Cost
    config_inferred: bool = False
