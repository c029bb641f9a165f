"""Measures the findings that a knob or a flag of the link can fix."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from trimtab.base.model.advice import LEAST_SAVING, Saving, Unhelpful
from trimtab.base.model.profile import KnobValue
from trimtab.base.store.files import digest, write_atomically
from trimtab.binary import analyse
from trimtab.binary.advice.link import MOST_NAMES
from trimtab.binary.names.demangle import demangle_all
from trimtab.binary.view import View
from trimtab.build.build import Built
from trimtab.toolchain.interface.read import read_interface
from trimtab.toolchain.knob import COSTS, spelled
from trimtab.toolchain.knobs import KNOBS
from trimtab.workflows.advise.proof import Prover

_BY_FILE = View(["compileunits"], rows=0, fold=False)
_COMPILED = {"gc_sections", "unwind_tables", "icf"}  # the first and last need a section for each function


def with_knob_costs(finding: Saving) -> Saving:
    """It points to its knobs, whose table says what each costs."""
    costs = {cost for name, value in finding.knobs.items() if (cost := KNOBS[name].costs.get(value))}
    said = [finding.cost, *(f"The build {COSTS[each]}." for each in sorted(costs))]
    knobs = _spelled(finding.knobs)
    fix = f"{finding.fix} In a profile: knobs = {{ {knobs} }}" if knobs else finding.fix
    return replace(finding, cost=" ".join(filter(None, said)) or None, fix=fix)


def measured_by_knobs(
    prover: Prover, findings: list[Saving], untried: list[str]
) -> Iterator[Saving | Unhelpful]:
    """A knob reaches every artifact, so the findings of one kind become one."""
    by_kind = defaultdict(list)
    for each in findings:
        by_kind[each.kind].append(each)
    members = by_kind.pop("archive-member", [])
    for kind, same in by_kind.items():
        finding = _merged(same)
        is_unknown = kind == "unwind-tables" and bool(finding.names)  # C++ needs only some of them
        is_set = finding.knobs.items() <= prover.base.recipe.knobs.items()
        if is_set or not (finding.bytes >= LEAST_SAVING or is_unknown or kind == "needless-library"):
            continue
        profile = prover.base.profile.with_knobs(finding.knobs)
        if _COMPILED & finding.knobs.keys() and not prover.variants.affords(profile):
            untried.append(_spelled(finding.knobs))
            yield from map(with_knob_costs, [finding, *members * (kind == "unreachable")])
            continue
        yield (found := _by_knobs(prover, finding))
        if kind == "identical-functions" and (
            not isinstance(found, Saving) or 2 * found.bytes < finding.bytes
        ):
            title = f"{finding.title}, counting those whose address is taken"
            fix = finding.fix.replace("=safe", "=all")
            yield _by_knobs(prover, replace(finding, title=title, fix=fix, knobs={"icf": "all"}))
        if kind == "unreachable" and isinstance(found, Saving):
            yield from _members(prover, members, found)


def _merged(same: list[Saving]) -> Saving:
    same = sorted(same, key=lambda each: -each.bytes)
    others = sum(each.bytes > 0 for each in same[1:])
    return replace(
        same[0],
        title=same[0].title + f" in {same[0].file}, and likewise in {others} more" * bool(others),
        names=[*dict.fromkeys(name for each in same for name in each.names)][:MOST_NAMES],
        bytes=sum(each.bytes for each in same),
        file=None if others else same[0].file,
    )


def _spelled(knobs: dict[str, KnobValue]) -> str:
    return ", ".join(f"{name} = {spelled(value)}" for name, value in knobs.items())


def _built_with(prover: Prover, knobs: dict[str, KnobValue]) -> Built:
    return prover.variants.build(prover.base.profile.with_knobs(knobs), _spelled(knobs))


def _by_knobs(prover: Prover, finding: Saving) -> Saving | Unhelpful:
    """A knob that brings another linker is credited only with its own part."""
    built, against = _built_with(prover, finding.knobs), prover.base
    if (
        built.ok
        and (linker := built.recipe.knobs.get("linker")) != against.recipe.knobs.get("linker")
        and linker
    ):
        against = _built_with(prover, {"linker": linker})
    return prover.proved(with_knob_costs(finding), built, against)


def _members(prover: Prover, members: list[Saving], collected: Saving) -> Iterator[Saving]:
    """Each has its files' part of what section GC saved."""
    if members and collected.advised:
        builds = (_built_with(prover, collected.knobs), prover.base)
        sides = [[str(each) for each in built.shipped.values()] for built in builds]
        rows = analyse.report(analyse.measure_sides(sides, [_BY_FILE]), _BY_FILE).rows
        for each in members:
            ends = tuple(f"/{name}" for name in each.names[1:])
            saved = -sum(row.filesize for row in rows if f"/{row.name}".endswith(ends))
            yield replace(with_knob_costs(each), bytes=saved, measured=True)


def unused_exports(prover: Prover, untried: list[str]) -> Iterator[Saving | Unhelpful]:
    """Of a library that nothing here uses, every export is for somebody else."""
    build = prover.base.build
    linked = {path: read_interface(path) for path in build.linked_files(build.graph.targets).values()}
    files = {path: each for path, each in linked.items() if each and not each.is_pe}
    unused, used = set[str](), set[str]()
    for path in prover.base.shipped.keys() & files.keys():
        others = [each for other, each in files.items() if other != path]
        wanted = {name for each in others for name in (*each.imports, *(name for name, _ in each.exports))}
        offered = {name for name, _ in files[path].exports}
        if files[path].kind == "library" and any(offered & each.imports for each in others):
            unused |= offered - wanted
        used |= offered & wanted if files[path].kind == "library" else offered
    if not (names := sorted(each for each in unused - used if '"' not in each)):
        return
    if not prover.variants.affords(prover.base.profile.with_knobs({"gc_sections": True})):
        untried.append("hiding the unused exports")
        return
    finding = Saving(
        kind="unused-exports",
        title=f"No other artifact or test uses {len(names):,} of the exports",
        names=demangle_all(names[:MOST_NAMES], short=True),
        bytes=0,
        cost="A program outside this build that uses one, or finds it with dlsym, breaks.",
        fix="",
    )
    script = prover.variants.project.workdir.advice_report.with_name(f"exports-{digest(names)[:8]}.map")
    write_atomically(
        script,
        "{{\n  global: *;\n  local:\n{}}};\n".format("".join(f'    "{each}";\n' for each in names)).encode(),
    )
    against = _built_with(prover, {"gc_sections": True})
    hiding = replace(against.profile, ldflags=(*against.profile.ldflags, f"-Wl,--version-script={script}"))
    fix = f"Make them static or hidden, or link with -Wl,--gc-sections and this version script: {script}"
    yield prover.proved(
        replace(finding, fix=fix), prover.variants.build(hiding, "hide the unused exports"), against
    )
