"""A profile's flags for one project: what its compiler can do, allowing for what its own build does."""

import re
from dataclasses import replace
from pathlib import Path

from trimtab.base.config.load import Config
from trimtab.base.config.targets import named_targets
from trimtab.base.errors import ToolMissingError, some_of
from trimtab.base.model.profile import BASELINE, Flags, KnobValue, Profile
from trimtab.base.process.compiler_wrapper import C_SUFFIXES, CXX_SUFFIXES
from trimtab.build.firmware import is_firmware, link_folders
from trimtab.build.folder import Build
from trimtab.systems.builder import BuildContext
from trimtab.toolchain.arguments import chosen_linker, links_with_lto, optimisation_flag, strips_symbols
from trimtab.toolchain.bare_metal import linker_in_use, probe_flags
from trimtab.toolchain.base import PgoStep, Toolchain, symbol_flags
from trimtab.toolchain.compiler import Compiler, Style
from trimtab.toolchain.probe import Prober
from trimtab.toolchain.probe_cache import ProbeCache
from trimtab.toolchain.recipe import BaselineFacts, Recipe

_UNOPTIMISED = ("-O0", "/Od", "-Copt-level=0")
_CHOOSES_PROCESSOR = re.compile(r"^-march=(?!x86-64$)|^-mfma|target-cpu=")


def baseline_flags(config: Config, style: Style) -> Flags:
    # Debug information is split off by stripping. Without that it would ship.
    return symbol_flags(style, config.project.debug_info and config.project.strip)


def unoptimised_warning(baseline: Build) -> str | None:
    """One file at -O0 is a choice. One with no level at all is an oversight."""
    levels = {
        file: optimisation_flag(group.arguments)
        for group in baseline.scoped_compiles
        for file in group.sources
    }
    unset = [file for file, level in levels.items() if not level]
    off = [file for file, level in levels.items() if level in _UNOPTIMISED]
    if not (files := unset + off * (2 * len(off + unset) > len(levels))):
        return None
    return (
        f"{BASELINE} is not optimised: {len(files)} of {len(levels)} files in scope have "
        f"{'no -O flag' if unset else 'optimisation turned off'} ({some_of(files)}), so a profile may "
        "only seem to gain. If your releases are optimised, choose that build in 'configure' under [project]."
    )


class FlagResolver:
    """Its probes raise ToolMissingError."""

    def __init__(
        self, context: BuildContext, toolchain: Toolchain, baseline: Build, probes: ProbeCache, tools: str
    ) -> None:
        self.prober = Prober(toolchain, context.device, context.workdir.scratch("probe"), probes, tools)
        self.symbols = baseline_flags(context.config, toolchain.compiler.style)
        self.facts = _baseline_facts(context.config, baseline, toolchain.compiler)
        self._has_program = any(
            baseline.graph.targets[name].kind == "executable" for name in baseline.scope.inside
        )

    def recipe(self, profile: Profile, pgo: PgoStep | None = None) -> Recipe:
        recipe = self.prober.toolchain.recipe(
            replace(profile, knobs=self.working_knobs(profile)), self.facts, pgo
        )
        if recipe.flags.program_link and not self._has_program:
            raise ToolMissingError("An allocator is linked only into programs, and its scope holds none.")
        return replace(recipe, flags=self.symbols + recipe.flags)

    def working_knobs(self, profile: Profile) -> dict[str, KnobValue]:
        return self.prober.working_knobs(profile, self.facts)


def _baseline_facts(config: Config, baseline: Build, compiler: Compiler) -> BaselineFacts:
    targets, scope = baseline.graph.targets, baseline.scope
    links = [
        word for name in (*scope.outside_linkers, *scope.inside) for word in targets[name].link_arguments
    ]
    words = {word for group in baseline.scoped_compiles for word in group.arguments}
    named = (targets[name].output for name in named_targets(config, baseline.graph))
    shipped = config.project.artifacts or [str(output) for output in named if output]
    archives = [each.output for each in targets.values() if each.kind == "static" and each.output]
    only_archives = not shipped and not any(targets[name].is_linked for name in scope.inside)
    ships_archives = only_archives or any(_may_match(each, archives) for each in shipped)
    # CUDA's device link passes over an archive that holds any bitcode, and the kernels in it are lost.
    may_archive_kernels = bool(archives) and any(targets[name].cuda_sources for name in scope.inside)
    traits = {
        "own-lto": links_with_lto(links)
        or any(links_with_lto(group.arguments) for group in baseline.scoped_compiles),
        "own-cpu": any(_CHOOSES_PROCESSOR.search(word) for word in words),
        "flags-last": baseline.graph.by_file,
        "firmware": is_firmware(compiler.platform, baseline),
        "bare-metal": compiler.platform.is_bare_metal,
        "strips": strips_symbols(links),
        "fat": ships_archives or may_archive_kernels,
        "moves-sources": baseline.graph.by_file
        and any(
            word.startswith(str(baseline.path)) and word.endswith(C_SUFFIXES + CXX_SUFFIXES) for word in words
        ),
    }
    macros = frozenset(word[2:].split("=")[0] for word in words if word.startswith("-D"))
    facts = BaselineFacts(
        chosen_linker(links), macros, frozenset(name for name, holds in traits.items() if holds)
    )
    return _on_bare_metal(facts, baseline, compiler) if traits["bare-metal"] else facts


def _on_bare_metal(facts: BaselineFacts, baseline: Build, compiler: Compiler) -> BaselineFacts:
    if compiler.family == "rustc":
        return facts
    scoped = (baseline.graph.targets[name] for name in baseline.scope.inside)
    if (program := next((each for each in scoped if each.is_linked), None)) and program.output:
        arguments, folders = program.link_arguments, link_folders(program.output, baseline)
    else:
        arguments, folders = next((each.arguments for each in baseline.scoped_compiles), ()), []
    return replace(
        facts, linker=linker_in_use(compiler, arguments), probe_flags=probe_flags(arguments, folders)
    )


def _may_match(artifact: str, archives: list[Path]) -> bool:
    return artifact.endswith(".a") or any(archive.match(artifact) for archive in archives)
