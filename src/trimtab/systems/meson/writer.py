"""A project option, and one subdirectory that acts on it."""

import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from trimtab.base.model.profile import Profile
from trimtab.base.process.compiler_wrapper import C_SUFFIXES
from trimtab.systems.adoption.patch import Patch, Unsafe, inserted
from trimtab.systems.adoption.project import GNU_DIALECTS, AdoptedProject
from trimtab.systems.adoption.render import filled
from trimtab.systems.adoption.script import ScriptWriter
from trimtab.systems.meson.builder import build_type_options, meson_string, project_call_end
from trimtab.systems.wrapped.writing import archive_values
from trimtab.toolchain.families import toolchain_for
from trimtab.toolchain.programs import which

_OPTION = """\
option('optimization_profile', type: 'string', value: '',
  description: 'An optimisation profile, such as lto or size. Empty for none.')
"""
_STAGE = """\
option('optimization_stage', type: 'string', value: '',
  description: 'The stage of PGO, which optimize.sh sets.')
"""


class MesonWriter(ScriptWriter):
    main_file = "optimization/meson.build"
    template = "meson.sh"

    def write(self, patch: Patch) -> None:
        project, source = self.project, self.project.config.source
        has_c = any(
            file.endswith(C_SUFFIXES) for each in project.graph.targets.values() for file in each.sources
        )
        if linking := [each.name for each in project.offered if _links_programs_apart(project, each)]:
            patch.hazards.append(
                f"'{linking[0]}' has an allocator, which Meson would link into libraries too."
            )
        text = self.render(
            "meson.build",
            meson_list=_meson_list,
            dialects=GNU_DIALECTS,
            script=self.script,
            **archive_values(project),
            language="c" if has_c else "cpp",
            nests=(source / "subprojects").is_dir(),
        )
        patch.own(project.placed(self.main_file), text)
        super().write(patch)
        patch.edit(
            "meson.options" if (source / "meson.options").exists() else "meson_options.txt", self._options
        )
        patch.edit("meson.build", partial(_enter_subdirectory, project.placed("optimization")))

    def needs_script(self) -> bool:
        return self.project.trains

    def _options(self, text: str) -> str:
        for name, lines in {
            "optimization_profile": _OPTION,
            "optimization_stage": _STAGE * self.project.trains,
        }.items():
            if lines and f"'{name}'" not in text:
                text = inserted(text, lines)
        return text

    def _setup_options(self, profile: Profile | None) -> list[str]:
        config = self.project.config
        given = [*config.project.configure, *(profile.configure if profile else ())]
        return [*given, *build_type_options(given, config.source, config.folder)]

    def values(self) -> dict[str, object]:
        return {"options": self._setup_options(None), "goals": self._goals}

    @property
    def _goals(self) -> list[str]:
        """By their files, since a library and a program may share a name."""
        targets = self.project.graph.targets
        named = (targets[name] for name in self.project.goals)
        files = (sorted(each.links) if each.kind == "other" else [each.name] for each in named)
        return [*dict.fromkeys(file for some in files for file in some)]

    def build_commands(self, profile: Profile) -> list[list[str]]:
        if profile.trains:
            return super().build_commands(profile)
        setup = [
            *self._archiver(profile),
            "meson",
            "setup",
            "build",
            *self._setup_options(profile),
            f"-Doptimization_profile={profile.name}",
        ]
        return [setup, ["ninja", "-C", "build", *self._goals]]

    def _archiver(self, profile: Profile) -> list[str]:
        """Meson 1.0 takes the plain llvm-ar, which may be of an earlier LLVM than the compiler."""
        compiler = self.project.compiler_of(profile)
        has_archives = any(each.kind == "static" for each in self.project.graph.targets.values())
        if not (compiler.family == "clang" and profile.uses_lto and has_archives):
            return []
        own = toolchain_for(compiler.path).require("ar")
        names = (name for name in ("llvm-ar", f"llvm-ar-{compiler.major}") if _is_on_path(name, own))
        name = next(names, str(own))
        return [] if name == "llvm-ar" else ["env", f"AR={name}"]

    def product(self, profile: Profile, source: Path, file: str) -> Path:
        return source / "build" / file

    def notes(self) -> list[str]:
        notes = ["`-Doptimization_profile` chooses the profile for the whole project, and is off by default."]
        script = (
            f"For PGO, `{self.script}` builds, trains and builds again, in `build` or its second argument."
        )
        return [*notes, *([script] if self.project.trains else [])]


def _is_on_path(name: str, program: Path) -> bool:
    return bool((found := which(name)) and found.samefile(program))


def _links_programs_apart(project: AdoptedProject, profile: Profile) -> bool:
    return any(
        flags.program_link for choice in project.choices(profile, GNU_DIALECTS) for flags in choice.flags
    )


def _meson_list(words: Iterable[str], *, has_paths: bool = False) -> str:
    text = f"[{', '.join(map(meson_string, words))}]"
    paths = {
        "{raw}'": "' + opt_counts",
        "{counts}'": "' + opt_counts",
        "{profdata}'": "' + opt_counts + '.profdata'",
    }
    return filled(text, paths, str) if has_paths else text


def _enter_subdirectory(folder: str, text: str) -> str:
    """Right after project(): Meson takes a project's arguments only before its first target."""
    if re.search(rf"^[^#\n]*subdir\(\s*'{re.escape(folder)}'\s*\)", text, re.MULTILINE):
        return text
    if "'optimization_profile'" in text:
        raise Unsafe("it has an option optimization_profile of its own")
    if (end := project_call_end(text)) is None:
        raise Unsafe("the end of its project() call was not found")
    line_end = text.find("\n", end)
    return inserted(text, f"subdir('{folder}')\n", line_end + 1 if line_end >= 0 else None)
