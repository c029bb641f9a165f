"""Finds every tool that trimtab can use, and tries each profile with each compiler."""

from contextlib import suppress
from pathlib import Path

from trimtab.base.config.profiles import built_in_profiles
from trimtab.base.device.base import Device
from trimtab.base.errors import ToolMissingError
from trimtab.base.model.doctor import Checkup, CompilerStatus, ProfileSupport, ToolStatus
from trimtab.base.model.profile import BASELINE, Profile
from trimtab.base.model.progress import Progress
from trimtab.base.store.files import cache_scratch, empty_folder
from trimtab.systems.cmake.builder import find_cmake
from trimtab.toolchain.base import BaselineFacts, Toolchain
from trimtab.toolchain.bolt import Bolt
from trimtab.toolchain.compiler import FAMILIES, find_compilers
from trimtab.toolchain.debugger import find_debugger
from trimtab.toolchain.families import toolchain_for
from trimtab.toolchain.probe import check_bolt, working_linker
from trimtab.toolchain.programs import beside_python, version_of, versions_on_path, which


def check_machine(progress: Progress, compiler: str | None = None) -> Checkup:
    cmake = _cmake()
    ninja = _tool("ninja", "fast builds", which("ninja"), "ninja-build")
    make = _tool("make", "Make projects, and CMake's where ninja is missing", which("make"), "make")
    tools = [
        cmake,
        ninja,
        make,
        _tool("meson", "Meson projects", beside_python("meson"), "meson"),
        _tool("cargo", "Cargo projects", which("cargo"), "cargo"),
        *_rust_counts(),
        _tool("perf", "BOLT from branch records, on processors that keep them", which("perf"), "linux-perf"),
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
            _tool(name, enables, None, package)
            for name, (enables, package) in wanted.items()
            if name not in families
        ]
    builds = any(
        profile.name == BASELINE and profile.works for each in compilers for profile in each.profiles
    )
    ready = builds and not cmake.install and bool(ninja.path or make.path)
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
    tools = [_tool("C++ driver", "C++ projects", find_compilers(str(compiler.path))[1], cxx_package)]
    tools += [_tool(each.name, each.enables, each.path, each.package) for each in toolchain.tools().values()]
    tools.append(_tool("strip", "the files that ship", toolchain.strip_tools()[0], "binutils"))
    try:
        bolt = Bolt.find(compiler).tool
        tools.append(ToolStatus("llvm-bolt", "BOLT", str(bolt), version_of(bolt)))
    except ToolMissingError as error:
        tools.append(ToolStatus("llvm-bolt", "BOLT", None, install=error.hint))
    profiles = [_support(toolchain, profile, scratch) for profile in built_in_profiles().values()]
    return CompilerStatus(str(compiler.path), compiler.family, compiler.version, tools, profiles)


def _support(toolchain: Toolchain, profile: Profile, scratch: Path) -> ProfileSupport:
    try:
        working_linker(toolchain, profile, BaselineFacts(), empty_folder(scratch / "probe"), Device())
        if profile.bolt:
            check_bolt(toolchain, Bolt.find(toolchain.compiler), empty_folder(scratch / "probe"), Device())
    except ToolMissingError as error:
        return ProfileSupport(profile.name, False, error.message, error.hint)
    return ProfileSupport(profile.name, True)


def _cmake() -> ToolStatus:
    enables = "CMake projects and their tests"
    try:
        path, version = find_cmake()
    except ToolMissingError as error:
        return ToolStatus("cmake", enables, None, install=str(error))
    return ToolStatus("cmake", enables, str(path), version)


def _rust_counts() -> list[ToolStatus]:
    with suppress(ToolMissingError):
        if rustc := which("rustc"):
            tool = toolchain_for(rustc).tools()["counts"]
            return [_tool("llvm-profdata for rustc", "PGO of Cargo projects", tool.path, tool.package)]
    return []


def _debugger() -> ToolStatus:
    found = None
    with suppress(ToolMissingError):
        found = find_debugger().tool
    return _tool(found.name if found else "gdb", "triage's backtraces", found, "gdb")


def _tool(name: str, enables: str, path: Path | None, package: str) -> ToolStatus:
    if path:
        return ToolStatus(name, enables, str(path), version_of(path))
    return ToolStatus(name, enables, None, install=f"apt install {package}")
