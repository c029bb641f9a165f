"""Whether a profile compiles other source than the baseline, or only compiles it in another way."""

import re
from dataclasses import dataclass

from trimtab.base.model.profile import Profile
from trimtab.build.build import Built
from trimtab.build.project import Project
from trimtab.toolchain.arguments import settings
from trimtab.toolchain.interface.macros import Macros, defining_flags, named_in, predefined

OPTIMISING_FLAG = re.compile(
    r"-[Omg]|--param|-f(?!visibility).*(inlin|unroll|vectori|lto|sections|plt|frame)"
)
_SET_BY_LEVEL = ("__OPTIMIZE__", "__OPTIMIZE_SIZE__", "__NO_INLINE__")


@dataclass(frozen=True)
class SourceChange:
    has_own_settings: bool  # defines, options, another compiler, or flags that do more than optimise
    macros: Macros  # the baseline's value of each that the profile changes and the source names

    @property
    def is_possible(self) -> bool:
        return self.has_own_settings or bool(self.macros)


def source_change(project: Project, built: Built, baseline: Built) -> SourceChange:
    changed = _changed_macros(project, built, baseline)
    files = _files_read(project, baseline) | _files_read(project, built) if changed else set()
    own = [f"{each}/" for each in (project.sources.root, *project.workdir.folders)]
    named = sorted(named_in(files, changed, own))
    return SourceChange(_has_own_settings(built.profile), {name: changed[name] for name in named})


def _has_own_settings(profile: Profile) -> bool:
    return bool(profile.settings or profile.compiler) or not all(map(OPTIMISING_FLAG.match, profile.cflags))


def _changed_macros(project: Project, built: Built, baseline: Built) -> Macros:
    """Both sides are put to the baseline's compiler, since another compiler counts as a setting."""
    compiler, changed = project.toolchain.compiler, dict[str, str | None]()
    if compiler.family == "rustc":
        return changed
    before, after = _arguments(baseline), _arguments(built)
    pairs = {(before[key], after[key]) for key in before.keys() & after.keys()}
    if compiler.family == "clang-cl":
        levels = ({settings(each).get("optimisation") for each in pair} for pair in pairs)
        return dict.fromkeys(_SET_BY_LEVEL) if any(len(each) > 1 for each in levels) else changed
    for pair in sorted({(defining_flags(old), defining_flags(new)) for old, new in pairs}):
        if pair[0] != pair[1]:
            old, new = (predefined(tuple(compiler.command), flags) for flags in pair)
            if old is None or new is None:
                old, new = dict.fromkeys(_SET_BY_LEVEL), {}
            changed |= {name: old.get(name) for name, _ in old.items() ^ new.items()}
    return changed


def _arguments(built: Built) -> dict[tuple[str, str], tuple[str, ...]]:
    """By target and source file."""
    graph = built.build.graph
    return {
        (name, graph.file_name(source)): group.arguments
        for name in built.build.scope.inside
        for group in graph.targets[name].compiles
        for source in group.sources
    }


def _files_read(project: Project, built: Built) -> set[str]:
    inputs = project.journal(built.build).inputs()
    found = set(inputs.contents).union(*inputs.by_output.values()) if inputs else set()
    if not inputs or inputs.source:  # some tool could not be watched
        found |= {str(project.sources.root / name) for name in project.sources.files}
    return found
