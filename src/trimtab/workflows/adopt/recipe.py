"""What every form of the build option must know of the project."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from trimtab.base.config.load import Config
from trimtab.base.errors import InputError
from trimtab.base.model.builds import BoltedFile
from trimtab.base.model.graph import BuildGraph
from trimtab.base.model.profile import Profile
from trimtab.base.store.names import relative_name
from trimtab.build.project import Project
from trimtab.build.targets import named_targets
from trimtab.systems.cmake.cache import project_name
from trimtab.toolchain.base import BaselineFacts
from trimtab.toolchain.compiler import Compiler

_NEED_NO_TRAINING = ("lto", "thinlto", "size", "size-nolto")


@dataclass(frozen=True)
class Recipe:
    config: Config
    adopted: list[Profile]
    offered: list[Profile]
    graph: BuildGraph  # the baseline's
    compiler: Compiler
    facts: BaselineFacts
    bolted: list[BoltedFile]

    @property
    def name(self) -> str:
        return self.config.project.name or project_name(self.graph.build) or self.config.name

    @property
    def slug(self) -> str:
        """Its name, as an identifier."""
        name = re.sub(r"\W+", "_", self.name, flags=re.ASCII).strip("_").lower()
        return name if name[:1].isalpha() else f"project_{name}".rstrip("_")

    @property
    def trains(self) -> bool:
        return any(each.pgo for each in self.offered)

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
    def goals(self) -> list[str]:
        """What a build that trains itself must make. None at all stands for the default targets."""
        named = named_targets(self.config)
        return [*dict.fromkeys([*named, *(self.trained_programs if named and self.trains else [])])]

    @property
    def trains_outside(self) -> bool:
        return self.trains and not self.config.folder.is_relative_to(self.config.source)

    @property
    def prefix(self) -> tuple[str, ...]:
        return self.config.device.prefix if self.config.device else ()

    @property
    def page(self) -> str:
        has = {name: (self.config.source / name).is_dir() for name in ("doc", "docs")}
        return f"{'doc' if has['doc'] and not has['docs'] else 'docs'}/optimization-profiles.md"

    def skipped_by_bolt(self, profile: Profile) -> str:
        """As BOLT's -skip-funcs takes them."""
        names = {*profile.bolt_exclude, *(name for file in self.bolted for name in file.skipped)}
        return ",".join(map(re.escape, sorted(names)))


def recipe_for(project: Project, adopted: Sequence[Profile], bolted: list[BoltedFile]) -> Recipe:
    config = project.config
    if any(each.pgo for each in adopted):
        if not config.training:
            raise InputError(
                "The project must be able to train itself, and trimtab.toml has no training run.",
                "Add a [[train]] table.",
            )
        if not project.device.shares_files:
            raise InputError(
                "Training runs on another machine, which the project's own build couldn't reach.",
                "Ship from 'trimtab build', or adopt a profile that needs no training.",
            )
    names = {*_NEED_NO_TRAINING, *(each.name for each in adopted)}
    names |= {"pgo"} if any(each.pgo for each in adopted) else set()
    offered = [profile for name, profile in config.profiles.items() if name in names]
    compiler, graph = project.toolchain.compiler, project.baseline.graph
    facts = project.resolver.facts
    return Recipe(config, list(adopted), offered, graph, compiler, facts, bolted)


def describe(profile: Profile) -> str:
    lto = {"full": "link-time optimisation (LTO)", "thin": "ThinLTO", "off": "no LTO", None: ""}[profile.lto]
    parts = [
        "optimisation for size" * profile.small,
        lto,
        "profile-guided optimisation (PGO)" * profile.pgo,
        "then BOLT" * profile.bolt,
        " ".join([*profile.defines, *profile.cflags, *profile.ldflags]),
    ]
    return ", ".join(filter(None, parts)) or "the project's own options"
