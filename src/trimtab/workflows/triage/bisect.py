"""Finds the source files, or BOLT's functions, that a profile must leave out for a test to pass."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from trimtab.base.model.profile import Profile
from trimtab.base.model.triage import Finding
from trimtab.build.build import build_profile
from trimtab.measure.tests.suite import Suite
from trimtab.workflows.triage.minimise import smallest_cure
from trimtab.workflows.triage.swap_objects import FunctionSwapper, ObjectSwapper, Swapper, put_back_after
from trimtab.workflows.triage.verdicts import runs_to_see


@dataclass
class Culprits:
    files: set[str] = field(default_factory=set)
    functions: set[str] = field(default_factory=set)
    needs_bolt: bool = False  # some test passes on the files as they were linked
    searched: int = 0
    relinks: int = 0


def passing(suite: Suite, findings: Sequence[Finding], limits: dict[str, float]) -> list[str]:
    """A test that fails only now and then must pass often enough to be believed."""

    def passes(name: str) -> bool:
        outcome = suite.alone([name], limits.get(name)).get(name)
        return outcome is not None and outcome.result == "passed"

    return [
        each.name
        for each in findings
        if all(passes(each.name) for _ in range(runs_to_see(each.counts.alone)))
    ]


def find_culprits(
    suite: Suite, baseline: Suite, findings: Sequence[Finding], limits: dict[str, float]
) -> Culprits:
    """Also gives each finding its own."""
    culprits, built = Culprits(), suite.built
    by_bolt: list[Finding] = []
    if built.bolt:
        with built.running({}):
            cured = passing(suite, findings, limits)
        by_bolt = [each for each in findings if each.name in cured]
        culprits.needs_bolt = bool(by_bolt)
    if by_bolt:
        culprits.functions = _Search(suite, FunctionSwapper(suite), limits, culprits).run(by_bolt)
    others = [each for each in findings if each not in by_bolt]
    if others and (plain := _without_flags(suite, baseline)):
        swapper = ObjectSwapper(suite, plain.built.build, _programs(suite, others))
        culprits.files = _Search(suite, swapper, limits, culprits).run(others)
    return culprits


def _without_flags(suite: Suite, baseline: Suite) -> Suite | None:
    """A profile's CMake options reach every file, whether it is left out or not."""
    profile = suite.built.profile
    if not profile.configure:
        return baseline
    built = build_profile(suite.project, Profile(f"{profile.name}.plain", configure=profile.configure))
    if not built.ok:
        return None
    plain = Suite(suite.project, built, suite.meter)
    plain.build_tests(suite.selection)
    return plain


def _programs(suite: Suite, findings: Sequence[Finding]) -> set[str]:
    """The targets to link again; none if some test doesn't name its own."""
    graph = suite.built.build.graph
    named = [graph.named_in(suite.runner.needs(each.name)) for each in findings]
    return (
        {*suite.built.shipped_targets, *(name for names in named for name in names)} if all(named) else set()
    )


class _Search:
    def __init__(self, suite: Suite, swapper: Swapper, limits: dict[str, float], totals: Culprits) -> None:
        self._suite, self._swapper, self._limits, self._totals = suite, swapper, limits, totals
        self._findings: Sequence[Finding] = ()
        self._cured: dict[frozenset[str], list[str]] = {}

    def run(self, findings: Sequence[Finding]) -> set[str]:
        items, found = self._swapper.items, set[str]()
        self._totals.searched += len(items)
        with put_back_after(self._suite, self._swapper):
            for number, finding in enumerate(findings):
                self._findings = findings[number:]

                def cures(left_out: frozenset[str], name: str = finding.name) -> bool:
                    return name in self._cured_by(left_out)

                # Another test's culprits are the likeliest.
                if pool := next(
                    (each for each in (sorted(found), items) if each and cures(frozenset(each))), None
                ):
                    finding.culprits = sorted(smallest_cure(pool, cures))
                    found.update(finding.culprits)
        return found

    def _cured_by(self, left_out: frozenset[str]) -> list[str]:
        """A trial runs every test that is left, so that tests with one cause share one search."""
        if left_out not in self._cured:
            self._totals.relinks += 1
            self._suite.project.progress.update(f"relink {self._totals.relinks}, without {len(left_out)}")
            made = self._swapper.leave_out(left_out)
            self._suite.start_runner({})
            self._cured[left_out] = passing(self._suite, self._findings, self._limits) if made else []
        return self._cured[left_out]
