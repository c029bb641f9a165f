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


class SuiteSummary(Struct, frozen=True):
    total: int
    passed: int
    broken: tuple[str, ...] = ()  # they pass on the baseline
    preexisting: tuple[str, ...] = ()
    unsteady: tuple[str, ...] = ()  # flaky, or failing only beside other tests
    absent: tuple[str, ...] = ()  # the baseline passes them, and this build doesn't run them
    masked: tuple[str, ...] = ()  # the baseline passes them, and this profile's expectations excuse them
    findings: tuple[Finding, ...] = ()
    job_limit: JobLimit | None = None


class OutputCheck(Struct, frozen=True):
    benchmark: str
    outcome: Literal["same", "changed", "failed", "unchecked"]
    detail: str | None = None


class ProfileVerdict(ProfileBuild, kw_only=True):
    tests: SuiteSummary | None = None
    outputs: list[OutputCheck] = field(default_factory=list)
    measurements: list[Measurement] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)  # against the baseline
    reference: str | None = None  # for BOLT, the profile that it must beat
    reference_comparisons: list[Comparison] = field(default_factory=list)
    size_ratio: float | None = None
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
    time_shares: list[TimeShare] = field(default_factory=list)  # one for each benchmark
    thresholds: Thresholds
    criteria: str | None = None  # the same only for the same tests, benchmarks and thresholds
    warnings: list[str]
    machine: Machine
    tools: dict[str, str]
    date: str
    cost: Cost
    config_inferred: bool = False
