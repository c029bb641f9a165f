"""What a profile's linker would do to the baseline by itself."""

from pathlib import Path

from trimtab.base.errors import BuildError, ToolMissingError
from trimtab.base.model.evaluation import LinkerEffect
from trimtab.base.model.profile import BASELINE, Profile
from trimtab.base.store.files import digest
from trimtab.build.build import Built
from trimtab.build.project import Project
from trimtab.build.relink import Relinker
from trimtab.toolchain.arguments import chosen_linker
from trimtab.toolchain.elf import is_elf, linker_of
from trimtab.toolchain.loaded_size import loaded_size
from trimtab.toolchain.programs import stamp, which
from trimtab.toolchain.recipe import BaselineFacts, Dialect, resolve
from trimtab.workflows.evaluate.size_credit import SizeChange, in_words


def changed_linker(built: Built, baseline: Built) -> str | None:
    """None too for a profile that is nothing but its linker, and so earns all of that change."""
    profile, theirs = built.profile, _linkers(baseline)
    others = [each for each in profile.ldflags if not chosen_linker([each])]
    own = profile.cflags or profile.defines or profile.configure or profile.compiler
    if not (profile.without("linker").knobs or others or own):
        return None
    return next(
        (linker for name, linker in _linkers(built).items() if theirs.get(name, linker) != linker), None
    )


def linker_effect(project: Project, baseline: Built, linker: str) -> LinkerEffect:
    build, stage = baseline.build, f"linked-by-{linker}"
    key = digest(baseline.result.identity, build.fingerprint, stamp(which(f"ld.{linker}")))
    if not (sizes := build.stages.load(stage, key, tuple[int, int])):
        try:
            with project.progress.step(f"{BASELINE}: link with {linker}"):
                sizes = _relinked_sizes(project, baseline, linker)
        except (BuildError, ToolMissingError) as error:
            return LinkerEffect(linker, None, None, f"With {linker}, {error.message}")
        build.stages.save(stage, key, sizes)
    result = baseline.result
    change = SizeChange(sizes[0] / result.total_bytes, sizes[1] / max(1, result.total_loaded_bytes))
    step = f'To judge that, evaluate a profile with knobs = {{ linker = "{linker}" }}.'
    said = f"its flash is {in_words(change.loaded)}." if result.is_firmware else f"i{change.in_full()[1:]}"
    return LinkerEffect(linker, *sizes, f"Just link {BASELINE} with {linker}: {said} {step}")


def _linkers(built: Built) -> dict[str, str]:
    """By shipped target. An ELF file bears its linker's mark, however that was chosen."""
    build = built.build
    return {
        name: linker_of(build.as_linked(path))
        if is_elf(path)
        else chosen_linker(build.graph.targets[name].link_arguments) or "bfd"
        for name, path in build.linked_files(built.shipped_targets).items()
    }


def _relinked_sizes(project: Project, baseline: Built, linker: str) -> tuple[int, int]:
    build, folder, log = baseline.build, project.workdir.scratch("linker"), baseline.build.new_log("linker")
    dialect = Dialect("gcc", project.toolchain.compiler.dialect.links)  # rustc's link is a C compiler's too
    flags = resolve(Profile(linker, {"linker": linker}), dialect, BaselineFacts()).flags.link
    finished: dict[Path, Path] = {}
    for name, place in build.linked_files(set(baseline.shipped_targets) & set(build.scope.inside)).items():
        linked = Relinker(build, name, project.toolchain, folder / name, log).link(
            folder / name / place.name, flags
        )
        finished[place] = folder / name / "ship" / place.name
        baseline.stripper(project).ship(linked, finished[place], log, strip=project.config.project.strip)
    if build.builder.packaged_files(build.path) is not None:
        files = [build.builder.package(build.path, baseline.shipped | finished, folder)[1]]
    else:
        by_artifact = {baseline.shipped[place]: file for place, file in finished.items()}
        counted = baseline.result.counted_artifacts
        files = [by_artifact.get(Path(each.path), Path(each.path)) for each in counted]
    return sum(each.stat().st_size for each in files), sum(loaded_size(each).loaded for each in files)
