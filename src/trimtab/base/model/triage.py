"""What triage gives."""

from typing import Literal

from msgspec import Struct, field

from trimtab.base.model import FORMAT
from trimtab.base.model.suite import Death

Verdict = Literal["caused", "preexisting", "flaky", "parallel", "expected", "unexpected-pass"]


class Tally(Struct):
    failures: int = 0
    runs: int = 0

    def add(self, failed: bool) -> None:
        self.failures += failed
        self.runs += 1

    @property
    def always(self) -> bool:
        return 0 < self.runs == self.failures

    def __str__(self) -> str:
        return f"{self.failures} of {self.runs}"


class Counts(Struct):
    """The runs after the suite's own. That one picked the test out, and so is no evidence."""

    alone: Tally = field(default_factory=Tally)
    baseline: Tally = field(default_factory=Tally)
    beside: Tally = field(default_factory=Tally)  # a run counts if the test or one of its neighbours fails
    baseline_beside: Tally = field(default_factory=Tally)


class Check(Struct, frozen=True):
    """A failing test's run on a build that is made to explain it."""

    name: str
    result: Literal["passed", "failed", "reported", "unavailable"]  # reported: a sanitizer found something
    summary: str
    output: str = ""


class Finding(Struct, kw_only=True):
    name: str
    verdict: Verdict
    why: str
    step: Literal["build", "run"] = "run"
    signal: str | None = None
    death: Death | None = None
    counts: Counts = field(default_factory=Counts)
    steady: bool = False  # it failed whenever it ran under the profile
    confidence: float | None = None  # one less the chance of counts this uneven, were the builds alike
    baseline_passes: bool | None = None
    output: str = ""
    backtrace: str = ""
    checks: list[Check] = []
    culprits: list[str] = []  # from bisecting: the files, or BOLT's functions, to leave out
    diagnostics: str = ""  # all of the evidence, as text
    reproduce: str = ""


class JobLimit(Struct, frozen=True):
    """The highest job count at which no test fails for being beside others."""

    jobs: int | None  # None: they fail after other tests even one at a time
    failing_jobs: int
    tests: int  # how many ran in each trial
    whole_suite: bool


class Remedy(Struct, kw_only=True):
    """A profile that differs from the failing one in one way, built and tested."""

    title: str
    toml: str
    fixes: list[str] = []
    bytes: int | None = None
    added_bytes: int | None = None  # over the failing profile
    problem: str | None = None  # why it is no answer, though it may fix some tests


class Bisection(Struct, kw_only=True):
    candidates: int  # the files, or functions, that were searched
    relinks: int
    profile_bytes: int
    baseline_bytes: int
    remedies: list[Remedy]
    best: Remedy | None  # the smallest of those that fix the most and break nothing


class Edit(Struct, frozen=True):
    action: Literal["add", "remove"]
    list: str
    name: str


class Triage(Struct, kw_only=True):
    format: int = FORMAT
    project: str
    profile: str
    baseline: str
    total: int
    passed: int
    skipped: int
    tests: list[Finding]
    job_limit: JobLimit | None = None
    bisection: Bisection | None = None
    expectations: str | None = None
    edits: list[Edit] = []  # what --write changed, or would change
    written: bool = False
    suite_runs: int  # test runs in the suite's one pass
    added_runs: int  # and all that triage added
    stopped: bool = False  # it was interrupted
    undecided: list[str] = []  # the failed tests that it had no verdict on by then
    warnings: list[str] = []

    def with_verdict(self, verdict: Verdict) -> list[Finding]:
        return [each for each in self.tests if each.verdict == verdict]
