"""Finds every tool that trimtab can use, and tries each profile with each compiler."""

from contextlib import suppress
from pathlib import Path

from trimtab.base.config.profiles import built_in_profiles
from trimtab.base.device.base import Device
from trimtab.base.errors import ToolMissingError
from trimtab.base.model.doctor import Checkup, CompilerStatus, ProfileSupport, ToolStatus
from trimtab.base.model.profile import BASELINE, Profile
from trimtab.base.model.progress import Progress
from trimtab.base.store.files import cache_scratch
from trimtab.systems.registry import SYSTEMS
from trimtab.toolchain.base import Toolchain
from trimtab.toolchain.bolt import Bolt
from trimtab.toolchain.compiler import FAMILIES, find_compilers
from trimtab.toolchain.debugger import find_debugger
from trimtab.toolchain.families import toolchain_for
from trimtab.toolchain.probe import Prober
from trimtab.toolchain.probe_cache import ProbeCache
from trimtab.toolchain.programs import tool_status, version_of, versions_on_path, which
from trimtab.toolchain.recipe import BaselineFacts


def check_machine(progress: Progress, compiler: str | None = None) -> Checkup:
    tools = [
        *(tool for system in SYSTEMS.values() for tool in system.tools()),
        tool_status(
            "perf", "BOLT with branch_records = true, if the processor has them", which("perf"), "linux-perf"
        ),
        _debugger(),
    ]
    toolchains = [toolchain_for(find_compilers(compiler)[0])] if compiler else find_toolchains()
    compilers = []
    with cache_scratch() as scratch:
        for toolchain in toolchains:
            with progress.step(f"probe {toolchain.compiler.title}"):
                compilers.append(check_toolchain(toolchain, scratch))
    families = {each.family for each in compilers}
    if not compiler:
        wanted = {
            "clang": ("every profile", "clang-19 lld-19 llvm-19 libclang-rt-19-dev"),
            "gcc": ("every profile but thinlto", "g++"),
        }
        tools += [
            tool_status(name, enables, None, package)
            for name, (enables, package) in wanted.items()
            if name not in families
        ]
    builds = any(
        profile.name == BASELINE and profile.works for each in compilers for profile in each.profiles
    )
    found = {each.name for each in tools if not each.install}
    ready = builds and "cmake" in found and bool(found & {"ninja", "make"})  # for the demo, at least
    return Checkup(ready=ready, tools=tools, compilers=compilers)


def find_toolchains() -> list[Toolchain]:
    """One for each compiler on PATH, Clang's first and the newest first."""
    found: dict[str, Toolchain] = {}
    candidates = [path for family in FAMILIES for path in (which(family), *versions_on_path(family))]
    for path in filter(None, [*candidates, which("cc")]):
        with suppress(ToolMissingError):
            toolchain = toolchain_for(path)
            found.setdefault(toolchain.compiler.title, toolchain)
    return sorted(found.values(), key=lambda each: (each.compiler.family, -each.compiler.major))


def ablest_compiler(profiles: list[Profile]) -> str | None:
    """The compiler that can build the most of `profiles`."""
    best, most = None, -1
    with cache_scratch() as scratch:
        for toolchain in find_toolchains():
            able = sum(_support(toolchain, profile, scratch).works for profile in profiles)
            if able > most:
                best, most = str(toolchain.compiler.path), able
            if able == len(profiles):
                break
    return best


def check_toolchain(toolchain: Toolchain, scratch: Path) -> CompilerStatus:
    compiler = toolchain.compiler
    cxx_package = f"{'g++' if compiler.family == 'gcc' else 'clang'}-{compiler.major}"
    tools = [tool_status("C++ driver", "C++ projects", find_compilers(str(compiler.path))[1], cxx_package)]
    tools += [
        tool_status(each.name, each.enables, each.path, each.package) for each in toolchain.tools().values()
    ]
    tools.append(tool_status("strip", "the files that ship", toolchain.strip_tools()[0], "binutils"))
    try:
        bolt = Bolt.find(compiler).tool
        tools.append(ToolStatus("llvm-bolt", "BOLT", str(bolt), version_of(bolt)))
    except ToolMissingError as error:
        tools.append(ToolStatus("llvm-bolt", "BOLT", None, install=error.hint))
    profiles = [_support(toolchain, profile, scratch) for profile in built_in_profiles().values()]
    return CompilerStatus(str(compiler.path), compiler.family, compiler.version, tools, profiles)


def _support(toolchain: Toolchain, profile: Profile, scratch: Path) -> ProfileSupport:
    prober = Prober(toolchain, Device(), scratch, ProbeCache(fresh=True))
    try:
        prober.working_knobs(profile, BaselineFacts())
        if profile.bolt:
            prober.working_bolt(profile)
    except ToolMissingError as error:
        return ProfileSupport(profile.name, False, error.message, error.hint)
    return ProfileSupport(profile.name, True)


def _debugger() -> ToolStatus:
    found = None
    with suppress(ToolMissingError):
        found = find_debugger().tool
    return tool_status(found.name if found else "gdb", "triage's backtraces", found, "gdb")
