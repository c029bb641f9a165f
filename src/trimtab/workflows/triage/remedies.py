"""Builds and tests profiles that might pass: the failing one less its culprits, or less a usual suspect."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from trimtab.base.config.documents import toml_text
from trimtab.base.config.profiles import extend_profile
from trimtab.base.config.schema import ProfileTable
from trimtab.base.errors import some_of
from trimtab.base.model.triage import Bisection, Finding, Remedy
from trimtab.build.build import build_profile
from trimtab.measure.tests.expectations import Expectations
from trimtab.measure.tests.suite import Suite
from trimtab.toolchain.arguments import settings
from trimtab.workflows.triage.bisect import Culprits, find_culprits, passing


@dataclass(frozen=True)
class _Idea:
    label: str  # of its build folder
    title: str
    keys: dict[str, Any]  # of its [profile] table


@dataclass
class _Tried:
    idea: _Idea
    remedy: Remedy
    suite: Suite | None = None


def bisect(
    suite: Suite,
    baseline: Suite,
    findings: Sequence[Finding],
    expectations: Expectations,
    limits: dict[str, float],
) -> Bisection:
    with suite.project.progress.step(f"{suite.name}: bisect") as step:
        culprits = find_culprits(suite, baseline, findings, limits)
        step.outcome = f"{culprits.relinks} relinks"
    tried = [_try(suite, idea, findings, limits) for idea in _ideas(suite, culprits)]
    if len(parts := _cover(tried)) > 1:
        tried.append(_try(suite, _combined(parts), findings, limits))
    best = next(
        (each.remedy for each in _best_first(tried) if _breaks_nothing(each, suite, expectations)), None
    )
    return Bisection(
        candidates=culprits.searched,
        relinks=culprits.relinks,
        profile_bytes=suite.built.result.total_bytes,
        baseline_bytes=baseline.built.result.total_bytes,
        remedies=[each.remedy for each in tried],
        best=best,
    )


def _ideas(suite: Suite, culprits: Culprits) -> list[_Idea]:
    build, ideas = suite.built.build, []
    if files := sorted(culprits.files):
        ideas.append(_Idea("files", f"without {some_of(files)}", {"exclude": files}))
    if functions := sorted(culprits.functions):
        ideas.append(_Idea("functions", f"without BOLT on {some_of(functions)}", {"bolt_exclude": functions}))
    if culprits.needs_bolt:
        ideas.append(_Idea("unbolted", "without BOLT", {"bolt": False}))
    if suite.project.toolchain.compiler.style not in ("rust", "msvc"):  # neither assumes it
        ideas.append(_Idea("aliasing", "without strict aliasing", {"cflags": ["-fno-strict-aliasing"]}))
    links = [settings(build.graph.targets[name].link_arguments) for name in build.scope.inside]
    if any(not each.get("icf", "=none").endswith("=none") for each in links):
        ideas.append(_Idea("folding", "without identical-code folding", {"ldflags": ["-Wl,--icf=none"]}))
    if any("no-" not in each.get("gc", "no-") for each in links):
        ideas.append(_Idea("gc", "without section GC", {"ldflags": ["-Wl,--no-gc-sections"]}))
    return ideas


def _try(suite: Suite, idea: _Idea, findings: Sequence[Finding], limits: dict[str, float]) -> _Tried:
    """A real build of just what the TOML says, so that what is printed is what was tested."""
    project, profile = suite.project, suite.built.profile
    table = msgspec.convert(idea.keys, ProfileTable)
    variant = replace(profile, name=f"{profile.name}.{idea.label}")
    built = build_profile(project, extend_profile(variant, table, project.config.folder))
    remedy = Remedy(title=idea.title, toml=_toml(suite, idea), problem=built.result.reason)
    if not built.ok:
        return _Tried(idea, remedy)
    remedy.bytes = built.result.total_bytes
    remedy.added_bytes = remedy.bytes - suite.built.result.total_bytes
    candidate = Suite(project, built, suite.meter)
    with project.progress.step(f"{variant.name}: test") as step:
        candidate.build_tests(suite.selection)
        remedy.fixes = passing(candidate, findings, limits)
        step.outcome = f"fixes {len(remedy.fixes)} of {len(findings)}"
    return _Tried(idea, remedy, candidate)


def _toml(suite: Suite, idea: _Idea) -> str:
    name = f"{suite.name[:50]}-fixed"
    while name in suite.project.config.profiles:
        name += "+"
    return toml_text({"profile": {name: {"extends": suite.name, **idea.keys}}}) + "\n"


def _best_first(tried: Sequence[_Tried]) -> list[_Tried]:
    useful = [each for each in tried if each.remedy.fixes]
    return sorted(useful, key=lambda each: (-len(each.remedy.fixes), each.remedy.bytes))


def _cover(tried: Sequence[_Tried]) -> list[_Idea]:
    """Enough ideas to fix every test that any of them fixes."""
    fixed: set[str] = set()
    ideas = []
    for each in _best_first(tried):
        if not fixed.issuperset(each.remedy.fixes):
            fixed.update(each.remedy.fixes)
            ideas.append(each.idea)
    return ideas


def _combined(ideas: Sequence[_Idea]) -> _Idea:
    keys: dict[str, Any] = {}
    for idea in ideas:
        keys |= {key: keys[key] + value if key in keys else value for key, value in idea.keys.items()}
    return _Idea("combined", ", and ".join(idea.title for idea in ideas), keys)


def _breaks_nothing(tried: _Tried, suite: Suite, expectations: Expectations) -> bool:
    candidate = tried.suite
    assert candidate
    with suite.project.progress.step(f"{candidate.name}: the whole suite"):
        outcomes = candidate.run_all(expectations, suite.selection)
        passed = {
            name for name, each in suite.outcomes.items() if each.result == "passed"
        } - expectations.failing
        broken = [name for name, each in outcomes.items() if each.failed and name in passed]
        for _ in range(2):
            broken = [name for name, each in candidate.alone(broken).items() if each.failed]
    if broken:
        tried.remedy.problem = f"It breaks {some_of(broken)}."
    return not broken
