"""A profile's flags for one project: what its compiler can do, allowing for what its own build does."""

from pathlib import Path

from trimtab.base.config.load import Config
from trimtab.base.device.base import Device
from trimtab.base.model.profile import BASELINE, Flags, Profile
from trimtab.base.process.compiler_wrapper import C_SUFFIXES, CXX_SUFFIXES
from trimtab.base.store.files import digest
from trimtab.base.store.workdir import Workdir
from trimtab.build.targets import named_targets
from trimtab.build.tree import Tree
from trimtab.toolchain.arguments import chosen_linker, strips_symbols
from trimtab.toolchain.base import BaselineFacts, Linker, PgoStage, Toolchain, combine, symbol_flags
from trimtab.toolchain.bolt import Bolt
from trimtab.toolchain.compiler import Style, compiler_stamp
from trimtab.toolchain.probe import bare, check_bolt, working_linker
from trimtab.toolchain.programs import stamp


def baseline_flags(config: Config, style: Style) -> Flags:
    # Debug information is split off by stripping. Without that it would ship.
    return symbol_flags(style, config.project.debug_info and config.project.strip)


class FlagResolver:
    """Probes raise ToolMissingError. Only a success is remembered, so a newly installed tool is noticed."""

    def __init__(
        self, config: Config, toolchain: Toolchain, baseline: Tree, workdir: Workdir, device: Device
    ) -> None:
        self._symbols = baseline_flags(config, toolchain.compiler.style)
        self._device = device
        self._toolchain = toolchain
        self._workdir = workdir
        self.facts = _baseline_facts(config, baseline)
        tools = [stamp(tool.path) for tool in toolchain.tools().values()]
        self._tools = digest(
            compiler_stamp(toolchain.compiler.path), toolchain.compiler.arguments, tools, config.device
        )

    def flags(self, profile: Profile, stage: PgoStage = None) -> Flags:
        if profile.name == BASELINE:
            return self._symbols
        own = self._toolchain.flags(profile, self.facts, self._linker(profile), stage)
        return combine(self._symbols, own)

    def other_linker(self, flags: Flags) -> str | None:
        """The linker that `flags` choose, if it isn't the baseline's."""
        linker = chosen_linker(flags.link)
        return linker if linker != self.facts.linker else None

    def working_bolt(self) -> Bolt:
        bolt = Bolt.find(self._toolchain.compiler)
        key = digest(self._tools, stamp(bolt.tool), stamp(bolt.strip))
        if not self._workdir.stages.load("probe-bolt", key, bool):
            check_bolt(self._toolchain, bolt, self._workdir.scratch("probe"), self._device)
            self._workdir.stages.save("probe-bolt", key, True)
        return bolt

    def _linker(self, profile: Profile) -> Linker:
        name = f"probe-{digest(bare(profile))[:12]}"
        key = digest(self._tools, self.facts.linker, self.facts.needs_fat_objects)
        found = self._workdir.stages.load(name, key, tuple[Linker])
        if found is None:
            found = (
                working_linker(
                    self._toolchain, profile, self.facts, self._workdir.scratch("probe"), self._device
                ),
            )
            self._workdir.stages.save(name, key, found)
        return found[0]


def _baseline_facts(config: Config, baseline: Tree) -> BaselineFacts:
    targets, scope = baseline.graph.targets, baseline.scope
    links = [
        word for name in (*scope.outside_linkers, *scope.inside) for word in targets[name].link_arguments
    ]
    words = {word for group in baseline.scoped_compiles for word in group.arguments}
    named = (targets[name].output for name in named_targets(config))
    shipped = config.project.artifacts or [str(output) for output in named if output]
    archives = [each.output for each in targets.values() if each.kind == "static" and each.output]
    only_archives = not shipped and not any(targets[name].is_linked for name in scope.inside)
    ships_archives = only_archives or any(_may_match(each, archives) for each in shipped)
    # CUDA's device link passes over an archive that holds any bitcode, and the kernels in it are lost.
    may_archive_kernels = bool(archives) and any(targets[name].cuda_sources for name in scope.inside)
    return BaselineFacts(
        linker=chosen_linker(links),
        strips=strips_symbols(links),
        macros=frozenset(word[2:].split("=")[0] for word in words if word.startswith("-D")),
        moves_sources=baseline.graph.by_file
        and any(
            word.startswith(str(baseline.build)) and word.endswith(C_SUFFIXES + CXX_SUFFIXES)
            for word in words
        ),
        needs_fat_objects=ships_archives or may_archive_kernels,
    )


def _may_match(artifact: str, archives: list[Path]) -> bool:
    return artifact.endswith(".a") or any(archive.match(artifact) for archive in archives)
