"""Advice on a file is estimated. In a project, what a flag or an option can fix is built and tested."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from trimtab.base.errors import InputError, did_you_mean
from trimtab.base.model.advice import Advice, Saving, Unhelpful, ranked
from trimtab.base.model.profile import BASELINE, Profile
from trimtab.base.model.why import WhyReport
from trimtab.base.store.names import printable_name
from trimtab.binary.advice.findings import file_findings
from trimtab.binary.graph.why import why
from trimtab.build.build import Built
from trimtab.build.project import Project
from trimtab.toolchain.elf import is_elf
from trimtab.toolchain.programs import which
from trimtab.workflows.advise.flags import measured_by_knobs, unused_exports, with_knob_costs
from trimtab.workflows.advise.libraries import needless_libraries
from trimtab.workflows.advise.options import switched
from trimtab.workflows.advise.proof import Prover
from trimtab.workflows.advise.variants import Checks, Variants
from trimtab.workflows.footprint.libraries import find_libraries, loaded_libraries


def advise_on_file(path: str, debug_files: Sequence[str], debug_folders: Sequence[str]) -> Advice:
    findings, notes, warnings = file_findings(path, debug_files, debug_folders)
    if is_elf(file := Path(path).absolute()):
        findings += needless_libraries(file, find_libraries(file, [file.parent], which("cc")))
    return Advice(
        subject=printable_name(path),
        bytes=os.path.getsize(path),
        findings=ranked([*map(with_knob_costs, findings)]),
        notes=notes,
        warnings=warnings,
    )


def advise_on_project(project: Project, profile: Profile, *, options: bool, builds: int) -> Advice:
    variants = Variants(project, builds)
    baseline = variants.build_named(project.config.profiles[BASELINE])
    base = baseline if profile.name == BASELINE else variants.build_named(profile)
    prover = Prover(variants, Checks(project, baseline, base), base)
    if not prover.checks.vouch:
        project.warn("No test or benchmark runs what ships, so nothing shows that a change is safe.")
    advice = Advice(
        subject=project.config.name, profile=profile.name, bytes=base.result.total_bytes, findings=[]
    )
    estimates = _estimates(variants, base, advice)
    results: list[Saving | Unhelpful] = [each for each in estimates if not each.knobs]
    results += measured_by_knobs(prover, [each for each in estimates if each.knobs], advice.untried)
    results += unused_exports(prover, advice.untried)
    results += switched(prover, advice.untried) if options else ()
    advice.findings = ranked([each for each in results if isinstance(each, Saving)])
    advice.unhelpful = [each for each in results if isinstance(each, Unhelpful)]
    advice.builds, advice.report = variants.builds, str(project.workdir.advice_report)
    advice.warnings = [*dict.fromkeys([*project.warnings, *advice.warnings])]
    return advice


def why_in_project(project: Project, profile: Profile, artifact: str, name: str) -> WhyReport:
    variants = Variants(project)
    files = _with_relocations(variants, variants.build_named(profile))
    found = [each for each in files if artifact in (each, os.path.basename(each))]
    if len(found) != 1:
        raise InputError(
            f"'{artifact}' is not one linked file of {profile.name}.", did_you_mean(artifact, files)
        )
    report = why(str(files[found[0]]), name)
    return replace(report, file=found[0], warnings=[*project.warnings, *report.warnings])


def _with_relocations(variants: Variants, base: Built) -> dict[str, Path]:
    """By name, each linked file that ships, from a link that keeps its relocations if one can."""
    build, profile = base.build, base.profile
    files = {place.relative_to(build.path).as_posix(): shipped for place, shipped in base.shipped.items()}
    if any(map(is_elf, files.values())):
        keeping = replace(
            profile.with_knobs({"bolt": False}), ldflags=(*profile.ldflags, "-Wl,--emit-relocs")
        )
        if (kept := variants.build(keeping, "link it with its relocations kept")).ok:
            linked = {name: kept.build.as_linked(kept.build.path / name) for name in files}
            files |= {name: path for name, path in linked.items() if path.is_file()}
    return files


def _estimates(variants: Variants, base: Built, advice: Advice) -> list[Saving]:
    found, build = [], base.build
    files = _with_relocations(variants, base)
    if len(files) < len(base.result.artifacts):
        advice.notes.append("Only programs and shared libraries are read. --options weighs every artifact.")
    for name, path in files.items():
        with variants.project.progress.step(f"read {name}"):
            findings, notes, warnings = file_findings(str(path))
        findings = [each for each in findings if each.kind not in ("debug-information", "symbols")]
        if not variants.project.config.project.strip:
            findings += _left_in(variants.project, base, base.shipped[build.path / name])
        if is_elf(place := build.path / name):
            links = (
                each.link_arguments
                for each in build.graph.targets.values()
                if each.output and each.output.resolve() == place
            )
            findings += needless_libraries(place, loaded_libraries(place, build, next(links, ())))
        plain = partial(_without_folders, variants.project, path, name)
        found += [
            replace(
                each,
                file=name,
                title=plain(each.title),
                names=[*map(plain, each.names)],
                chain=[*map(plain, each.chain)],
            )
            for each in findings
        ]
        advice.notes += map(plain, notes)
        advice.warnings += map(plain, warnings)
    return found


def _without_folders(project: Project, path: Path, name: str, text: str) -> str:
    """This machine's mean nothing in a pull request."""
    builds = re.escape(str(project.workdir.profiles)) + r"/[^/]+/build"
    sources = "|".join(
        re.escape(str(each)) for each in (project.baseline.graph.source, project.config.source)
    )
    return re.sub(f"(?:{builds}|{sources})/", "", text.replace(str(path), name))


def _left_in(project: Project, base: Built, shipped: Path) -> list[Saving]:
    stripped = project.workdir.scratch("stripped") / shipped.name
    base.stripper(project).ship(shipped, stripped, base.build.new_log("stripped"), strip=True)
    saved = shipped.stat().st_size - stripped.stat().st_size
    finding = Saving(
        kind="symbols",
        title=f"{shipped.name} ships with its symbols and debug information",
        names=[shipped.name],
        bytes=saved,
        file_bytes=saved,
        measured=True,
        cost="A debugger then needs the separate file.",
        fix="Take strip = false out of [project], and strip what you ship.",
    )
    return [finding]
