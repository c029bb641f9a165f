"""A project option, and one subdirectory that acts on it."""

import re
from pathlib import Path

from trimtab.base.model.profile import Profile
from trimtab.base.process.compiler_wrapper import C_SUFFIXES
from trimtab.systems.meson.builder import chooses_build_type
from trimtab.workflows.adopt.forms.scripted import Scripted
from trimtab.workflows.adopt.patch import Patch, Unsafe, inserted
from trimtab.workflows.adopt.render import render

_TOKEN = re.compile(r"'''.*?'''|'(?:\\.|[^'\\])*'|#[^\n]*|\bproject\s*\(|[()]", re.DOTALL)
_OPTION = """\
option('optimization_profile', type: 'string', value: '',
  description: 'An optimisation profile, such as lto or size. Empty for none.')
"""
_STAGE = """\
option('optimization_stage', type: 'string', value: '',
  description: 'The stage of PGO, which optimize.sh sets.')
"""


class MesonForm(Scripted):
    main_file = "optimization/meson.build"
    template = "meson.sh"

    def write(self, patch: Patch) -> None:
        recipe, source = self.recipe, self.recipe.config.source
        has_c = any(
            file.endswith(C_SUFFIXES) for each in recipe.graph.targets.values() for file in each.sources
        )
        text = render(
            "meson.build", recipe, language="c" if has_c else "cpp", nests=(source / "subprojects").is_dir()
        )
        patch.own(self.main_file, text)
        super().write(patch)
        patch.edit(
            "meson.options" if (source / "meson.options").exists() else "meson_options.txt", self._options
        )
        patch.edit("meson.build", _enter_subdirectory)

    def needs_script(self) -> bool:
        return self.recipe.trains

    def _options(self, text: str) -> str:
        for name, lines in {
            "optimization_profile": _OPTION,
            "optimization_stage": _STAGE * self.recipe.trains,
        }.items():
            if lines and f"'{name}'" not in text:
                text = inserted(text, lines)
        return text

    def _setup_options(self, profile: Profile | None) -> list[str]:
        given = [*self.recipe.config.project.configure, *(profile.configure if profile else ())]
        return [*given, *([] if chooses_build_type(given) else ["--buildtype=release"])]

    def values(self) -> dict[str, object]:
        return {"options": self._setup_options(None), "goals": self._goals}

    @property
    def _goals(self) -> list[str]:
        """By their files, since a library and a program may share a name."""
        targets = self.recipe.graph.targets
        named = (targets[name] for name in self.recipe.goals)
        files = (sorted(each.links) if each.kind == "other" else [each.name] for each in named)
        return [*dict.fromkeys(file for some in files for file in some)]

    def commands(self, profile: Profile) -> list[list[str]]:
        if profile.pgo:
            return super().commands(profile)
        setup = [
            "meson",
            "setup",
            "build",
            *self._setup_options(profile),
            f"-Doptimization_profile={profile.name}",
        ]
        return [setup, ["ninja", "-C", "build", *self._goals]]

    def product(self, profile: Profile, source: Path, file: str) -> Path:
        return source / "build" / file

    def notes(self) -> list[str]:
        notes = ["`-Doptimization_profile` chooses the profile for the whole project, and is off by default."]
        script = "For PGO, `optimize.sh` builds, trains and builds again, in `build` or its second argument."
        return [*notes, *([script] if self.recipe.trains else [])]


def _enter_subdirectory(text: str) -> str:
    """Right after project(): Meson takes a project's arguments only before its first target."""
    if re.search(r"^[^#\n]*subdir\(\s*'optimization'\s*\)", text, re.MULTILINE):
        return text
    if "'optimization_profile'" in text:
        raise Unsafe("it has an option optimization_profile of its own")
    depth = 0
    for token in _TOKEN.finditer(text):
        if token[0][0] in "'#":
            continue
        depth += -1 if token[0] == ")" else 1
        if not depth:
            line_end = text.find("\n", token.end())
            return inserted(text, "subdir('optimization')\n", line_end + 1 if line_end >= 0 else None)
    raise Unsafe("the end of its project() call was not found")
