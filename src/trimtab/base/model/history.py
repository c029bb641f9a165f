"""What history keeps, and what its commands give."""

from typing import Literal

from msgspec import Struct

from trimtab.base.model import FORMAT
from trimtab.base.model.size import Change, SizeReport
from trimtab.base.model.timing import Comparison
from trimtab.base.model.why import NewReference

DIRTY = "-dirty"

Cause = Literal["toolchain", "options", "machine"]


class Commit(Struct, frozen=True):
    revision: str  # its id, and then DIRTY if the tree had changes
    parent: str | None  # the first; for a dirty tree, its commit
    time: int
    author: str
    title: str

    @property
    def dirty(self) -> bool:
        return self.revision.endswith(DIRTY)

    @property
    def short(self) -> str:
        return short_revision(self.revision)


def short_revision(revision: str) -> str:
    return revision[:10] + DIRTY * revision.endswith(DIRTY)


class Setting(Struct, frozen=True):
    """All that a number depends on apart from the commit. What doesn't bear on a part is empty."""

    toolchain: str = ""
    options: str = ""
    machine: str = ""

    def builds_like(self, other: "Setting") -> bool:
        return (self.toolchain, self.options) == (other.toolchain, other.options)


class Metric(Struct, frozen=True, array_like=True):
    name: str
    unit: str
    exact: bool  # measuring again gives the same value


class Kept(Struct, frozen=True):
    """A file behind a metric."""

    metric: str
    path: str  # relative, with forward slashes
    blob: str
    executable: bool
    build_id: str = ""  # the blob has zeros in its place
    build_id_at: int = 0


class Record(Struct, kw_only=True):
    """One part of one revision: a profile's build, a footprint cell, or what needs no build."""

    commit: Commit
    part: str
    plan: str  # a digest of what the config asked of this part
    recorded: float
    setting: Setting = Setting()
    gap: str | None = None  # why some or all of its numbers are missing
    metrics: list[Metric] = []
    values: list[float] = []
    snapshots: dict[str, str] = {}  # by metric, a blob
    files: list[Kept] = []

    def value(self, metric: str) -> float | None:
        return next(
            (v for each, v in zip(self.metrics, self.values, strict=True) if each.name == metric), None
        )


class Point(Struct, gc=False):
    revision: str
    metric: str
    value: float
    unit: str
    dirty: bool = False


class Step(Struct, gc=False):
    revision: str
    metric: str
    before: float
    after: float
    unit: str
    since: str  # the recorded revision before it
    commits: int | None  # how many could have made it, where git can say


class Mark(Struct):
    """A change of setting. What moved along with it is not put down to the commit."""

    revision: str
    cause: Cause
    before: str
    after: str
    metrics: list[str]


class Gap(Struct):
    revision: str
    reason: str
    parts: list[str]


class HistoryReport(Struct, kw_only=True):
    format: int = FORMAT
    revisions: list[Commit]
    points: list[Point]
    changes: list[Step]
    marks: list[Mark]
    gaps: list[Gap]
    warnings: list[str]


class Culprit(Struct, kw_only=True):
    revision: str
    title: str
    metric: str
    before: float
    after: float
    unit: str
    suspects: list[str]  # commits just before it that don't build, and so may be the cause


class Recorded(Struct, kw_only=True):
    format: int = FORMAT
    revisions: list[Commit] = []  # those measured in this run
    skipped: int = 0  # those that had their records already
    points: list[Point] = []
    gaps: list[Gap] = []
    culprit: Culprit | None = None
    warnings: list[str] = []


class Moved(Struct, frozen=True, array_like=True):
    name: str
    bytes: int
    change: Change | None


class Explanation(Struct, frozen=True):
    """The largest rows of a size diff."""

    files: list[Moved]
    symbols: list[Moved]


class SizeCheck(Struct, kw_only=True):
    metric: str
    bytes: int
    base_bytes: int | None
    max_bytes: int | None
    max_growth_bytes: int | None
    failures: list[str]
    explanation: Explanation | None
    new_references: list[NewReference] = []  # where it fails


class TimeCheck(Struct, kw_only=True):
    metric: str
    comparison: Comparison | None  # None if the benchmark fails
    failures: list[str]


class GateResult(Struct, kw_only=True):
    format: int = FORMAT
    project: str
    passed: bool
    revision: str
    base: str | None
    failures: list[str]
    sizes: list[SizeCheck]
    times: list[TimeCheck]
    notes: list[str]
    warnings: list[str]
    report: str = ""  # the Markdown file


class MetricDiff(Struct):
    metric: str
    before: int
    after: int
    report: SizeReport


class RevisionDiff(Struct, kw_only=True):
    format: int = FORMAT
    base: str
    revision: str
    diffs: list[MetricDiff]
    warnings: list[str]


class Upkeep(Struct, kw_only=True):
    """What a transfer added, what `gc` removed, or what `checkout` and `dashboard` wrote."""

    format: int = FORMAT
    records: int = 0
    blobs: int = 0
    bytes: int = 0
    paths: list[str] = []
    warnings: list[str] = []
