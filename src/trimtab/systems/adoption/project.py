"""What every writer must know of the project, and the recipes that its files spell out."""

import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from trimtab.base.config.load import Config
from trimtab.base.config.targets import goals, named_targets
from trimtab.base.errors import ToolMissingError
from trimtab.base.model.builds import BoltedFile
from trimtab.base.model.graph import BuildGraph
from trimtab.base.model.profile import Flags, KnobValue, Profile
from trimtab.base.store.names import relative_name
from trimtab.systems.adoption.own_options import OwnOption
from trimtab.toolchain.compiler import Compiler
from trimtab.toolchain.probe import bare
from trimtab.toolchain.recipe import BaselineFacts, Dialect, Recipe, resolve, with_linkers

GNU_DIALECTS = [
    Dialect(compiler, links) for compiler in ("gcc", "clang") for links in ("elf", "mingw", "macho")
]
PAGE = "optimization-profiles.md"


class Placement(NamedTuple):
    """Folders of the source. The top one is empty."""

    build_files: str
    docs: str


class Choice(NamedTuple):
    """The flags to try with some kinds of compiler, best first, or why there are none."""

    kinds: list[str]
    flags: list[Flags]
    problem: str | None = None


@dataclass(frozen=True)
class AdoptedProject:
    config: Config
    adopted: list[Profile]
    offered: list[Profile]
    graph: BuildGraph  # the baseline's
    compiler: Compiler
    facts: BaselineFacts
    bolted: list[BoltedFile]
    name: str
    placement: Placement
    extends: OwnOption | None  # the project's own option, of which the profiles become further values
    compiler_of: Callable[[Profile], Compiler]  # a profile may name its own
    working_knobs: Callable[[Profile], dict[str, KnobValue]]  # with the linker that serves them here

    def recipe(self, profile: Profile) -> Recipe:
        """For the compiler at hand, without PGO's flags."""
        knobs, dialect = self.working_knobs(profile), self.compiler_of(profile).dialect
        return resolve(
            replace(profile, knobs=knobs).without("pgo"), dialect, self.facts_for(dialect), ["adopted"]
        )

    def own(self, profile: Profile) -> Flags:
        """The user's flags, which come last."""
        return resolve(profile.without(*profile.knobs), self.compiler.dialect, self.facts).flags

    def choices(self, profile: Profile, dialects: Iterable[Dialect]) -> list[Choice]:
        """The flags of its knobs but PGO. The project's users may have any of these compilers."""

        def flags(dialect: Dialect) -> list[Flags]:
            facts = self.facts_for(dialect)
            variants = with_linkers(bare(profile), dialect, facts)
            if profile in self.adopted and dialect == self.compiler_of(profile).dialect:
                # A linker may accept a flag and ignore it, and only trimtab's own probe sees that.
                evaluated = self.working_knobs(profile).get("linker")
                variants.sort(key=lambda each: each.knobs.get("linker") != evaluated)
            return [resolve(each.without("pgo"), dialect, facts, ["adopted"]).flags for each in variants]

        return _grouped(dialects, flags)

    def pgo_choices(self, dialects: Iterable[Dialect], *traits: str) -> list[Choice]:
        """Each has the flags that instrument, and those that use the counts. Paths stay in braces."""
        pgo, steps = (
            Profile("pgo", {"pgo": True}),
            [["adopted", step, *traits] for step in ("instrument", "use")],
        )
        found = _grouped(
            dialects, lambda dialect: [resolve(pgo, dialect, self.facts, each).flags for each in steps]
        )
        return [each for each in found if each.flags]

    def context_flags(self, *traits: str) -> Flags:
        """What pgo_context adds to the flags that use the counts. Only Clang has it."""
        knob = Profile("context", {"pgo_context": True})
        return resolve(knob, Dialect("clang", "elf"), self.facts, ["adopted", "use", *traits]).flags

    @property
    def recounts(self) -> bool:
        return any(each.recounts for each in self.offered)

    @property
    def script_dialects(self) -> list[Dialect]:
        return [each for each in GNU_DIALECTS if each.links == self.compiler.dialect.links]

    @property
    def slug(self) -> str:
        """Its name, as an identifier."""
        name = re.sub(r"\W+", "_", self.name, flags=re.ASCII).strip("_").lower()
        return name if name[:1].isalpha() else f"project_{name}".rstrip("_")

    @property
    def trains(self) -> bool:
        return any(each.trains for each in self.offered)

    @property
    def bolts(self) -> bool:
        return any(each.bolt for each in self.offered)

    @property
    def training_folder(self) -> str:
        return relative_name(self.config.folder, self.config.source)

    @property
    def trained_programs(self) -> list[str]:
        """The targets that training names."""
        runs = (each.bound(self.graph.build, self.config.source) for each in self.config.training)
        return self.graph.named_in(" ".join(each.text for each in runs))

    @property
    def targets(self) -> tuple[str, ...]:
        """Those to ask the build for. None at all stands for the default targets."""
        names = self.config.project.targets
        return goals(names) if self.graph.by_file else named_targets(self.config, self.graph)

    @property
    def goals(self) -> list[str]:
        """What a build that trains itself must make. None at all stands for the default targets."""
        named = self.targets
        return [*dict.fromkeys([*named, *(self.trained_programs if named and self.trains else [])])]

    @property
    def trains_outside(self) -> bool:
        return self.trains and not self.config.folder.is_relative_to(self.config.source)

    @property
    def prefix(self) -> tuple[str, ...]:
        return self.config.device.prefix if self.config.device else ()

    @property
    def page(self) -> str:
        return posixpath.join(self.placement.docs, PAGE)

    def placed(self, name: str) -> str:
        """A build file's path in the source."""
        return posixpath.join(self.placement.build_files, name)

    @property
    def installs_archives(self) -> bool:
        return any(each.kind == "static" and each.installed for each in self.graph.targets.values())

    def facts_for(self, dialect: Dialect) -> BaselineFacts:
        """An archive that is installed needs machine code beside its LTO form, which only ELF can hold."""
        is_fat = self.installs_archives and dialect.links == "elf"
        return replace(self.facts, traits=self.facts.traits | {"fat"}) if is_fat else self.facts

    def skipped_by_bolt(self, profile: Profile) -> str:
        """As BOLT's -skip-funcs takes them."""
        names = {*profile.bolt_exclude, *(name for file in self.bolted for name in file.skipped)}
        return ",".join(map(re.escape, sorted(names)))


def _grouped(dialects: Iterable[Dialect], flags_for: Callable[[Dialect], list[Flags]]) -> list[Choice]:
    kinds: dict[tuple[tuple[Flags, ...], str | None], list[str]] = {}
    for dialect in dialects:
        try:
            kinds.setdefault((tuple(flags_for(dialect)), None), []).append("-".join(dialect))
        except ToolMissingError as error:
            kinds.setdefault(((), error.message), []).append("-".join(dialect))
    return [Choice(names, list(flags), problem) for (flags, problem), names in kinds.items()]
