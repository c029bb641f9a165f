"""Builds the patched project as its users would, and lays the result beside what was evaluated."""

import os
import shlex
import sys
from pathlib import Path

from trimtab.base.model.adoption import SizeMatch, Verification
from trimtab.base.model.builds import ProfileBuild
from trimtab.base.model.profile import Profile
from trimtab.base.process.run import NO_OUTER_MAKE, Environment, run
from trimtab.base.store.files import empty_folder
from trimtab.build.build import Built
from trimtab.build.project import Project
from trimtab.build.shipping import find_artifacts
from trimtab.measure.timing.benchmarks import TimingPlan, time_benchmarks
from trimtab.systems.adoption.patch import Patch
from trimtab.systems.adoption.writer import BuildFileWriter
from trimtab.systems.builder import BUILD_ENVIRONMENT
from trimtab.systems.wrapped.copy import copy_sources
from trimtab.toolchain.elf import code_digest, is_linked

SIZE_TOLERANCE = 0.01

_PATH_BYTES = 256  # the two builds lie in folders of other names, which a small file can't hide in 1%
_ADOPTED = "adopted"


def verify(
    project: Project, writer: BuildFileWriter, patch: Patch, evaluated: Built, baseline: Built
) -> Verification:
    """In a copy, so that a patch that fails leaves the project untouched."""
    profile, folder = evaluated.profile, empty_folder(evaluated.build.folder / _ADOPTED)
    source, log = folder / project.config.source.name, folder / "build.log"
    found = Verification(log=str(log))
    copy_sources(project.sources, source, folder)
    patch.apply(source)
    env = _users_environment(project, writer, source)
    with project.progress.step(f"{profile.name}: build the adopted project"):
        for command in writer.commands(profile):
            result = run(command, cwd=source, env=env, log=log)
            if not result.ok:
                found.problems.append(f"`{shlex.join(command)}` fails: {result.complaint}")
                return found
    shipped = {}
    for product in find_artifacts(project, evaluated.build):
        file = os.path.relpath(product.place, evaluated.build.path)
        if not (linked := writer.product(profile, source, file)).is_file():
            found.problems.append(f"It makes no {product.name}.")
            continue
        ours, theirs = folder / "ship" / product.file, evaluated.build.folder / "ship" / product.file
        evaluated.stripper(project).ship(linked, ours, log, strip=project.config.project.strip)
        found.artifacts.append(_match(product.name, ours, theirs))
        found.problems += _problems(found.artifacts[-1], ours, baseline.build.folder / "ship" / product.file)
        if is_linked(ours):
            shipped[baseline.build.path / file] = ours
    if not found.problems and not all(each.same_code for each in found.artifacts):
        _time_both(project, evaluated, baseline, shipped, found)
    return found


def _users_environment(project: Project, writer: BuildFileWriter, source: Path) -> Environment:
    """The same Python, and nothing else of trimtab's: the commands must name the compiler themselves."""
    env = {
        **BUILD_ENVIRONMENT,
        **NO_OUTER_MAKE,
        **project.device.test_environment(source),
        **dict.fromkeys(("CARGO_TARGET_DIR", "CC", "CXX")),
    }
    env["CMAKE_BUILD_PARALLEL_LEVEL"] = str(project.builder.context.jobs)
    env |= writer.environment(project.builder.context.jobs)
    folders = [os.environ.get("PATH", os.defpath), str(Path(sys.executable).parent)]
    if writer.project.trains_outside:  # the copy lies elsewhere than the project
        names = ("TRAINING_DIR", f"{writer.project.slug.upper()}_TRAINING_DIR")
        env |= dict.fromkeys(names, str(project.config.folder))
    return env | {"PATH": os.pathsep.join(folders)}


def _match(name: str, adopted: Path, evaluated: Path) -> SizeMatch:
    same_code = code_digest(adopted) == code_digest(evaluated)
    return SizeMatch(name, evaluated.stat().st_size, adopted.stat().st_size, same_code)


def _problems(match: SizeMatch, adopted: Path, baseline: Path) -> list[str]:
    if not match.same_code and baseline.is_file() and code_digest(adopted) == code_digest(baseline):
        return [f"The option did nothing: {match.name} has the baseline's code."]
    if abs(match.adopted_bytes - match.evaluated_bytes) > max(
        SIZE_TOLERANCE * match.evaluated_bytes, _PATH_BYTES
    ):
        return [
            f"{match.name} has {match.adopted_bytes:,} bytes, not the {match.evaluated_bytes:,} evaluated."
        ]
    return []


def _time_both(
    project: Project, evaluated: Built, baseline: Built, shipped: dict[Path, Path], found: Verification
) -> None:
    """The adopted files run from the baseline's folder, where the benchmarks expect files to be."""
    shipped = {place: file for place, file in shipped.items() if place.exists()}
    result = ProfileBuild(name=_ADOPTED, status="built")
    adopted = Built(Profile(_ADOPTED), baseline.build, result, shipped=shipped)
    pair = (_ADOPTED, evaluated.profile.name)
    with baseline.running(shipped):
        timings = time_benchmarks(project, TimingPlan({pair[1]: evaluated, _ADOPTED: adopted}, [pair]))
    found.comparisons = timings.comparisons.get(pair, [])
    limits = project.config.thresholds
    for each in found.comparisons:  # another link order alone may cost `confirm_under`
        if each.outcome == "slower" and each.low > 1 + limits.max_slowdown + limits.confirm_under:
            found.problems.append(
                f"It takes {each.ratio - 1:.0%} more time on '{each.name}' than was evaluated."
            )
    for check in timings.outputs.get(_ADOPTED, []):
        if check.outcome in ("changed", "failed"):
            found.problems.append(f"The benchmark '{check.benchmark}' {check.outcome}: {check.detail}")
