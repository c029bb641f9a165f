"""Wraps a compiler or archiver: adds a profile's flags, records the command, runs the real one.

A build starts this file once for each command, so it imports only what Python has loaded already.
"""

import marshal
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

C_SUFFIXES = (".c", ".i")
CXX_SUFFIXES = (".cc", ".cpp", ".cxx", ".c++", ".C", ".cp", ".CPP", ".ii")
# What nvcc makes of a CUDA file's host code. It takes no profile: under GCC's LTO, any two of them clash.
CUDA_HOST_SUFFIX = ".cudafe1.cpp"

_HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx")
_PREPROCESSED_SUFFIXES = (*C_SUFFIXES, *CXX_SUFFIXES, *_HEADER_SUFFIXES, ".S", ".m", ".mm")
# In the paths of the programs with which Autoconf, CMake and Meson try a compiler.
_CHECK_MARKS = ("/conftest.", "/CompilerId", "/CMakeScratch/", "/CMakeTmp/", "/meson-private/")
_NO_CODE = {"-E", "-M", "-MM", "-S", "-fsyntax-only", "-###"}
_TAKES_VALUE = {
    *("-o", "-x", "-I", "-D", "-U", "-L", "-l", "-B", "-T", "-u", "-z", "-e", "-MF", "-MT", "-MQ", "-MJ"),
    *("-include", "-include-pch", "-imacros", "-isystem", "-iquote", "-idirafter", "-isysroot", "--sysroot"),
    *("-Xlinker", "-Xclang", "-Xassembler", "-Xpreprocessor", "-mllvm", "-target", "-arch", "--param"),
}
_DEEPEST_RESPONSE_FILE = 8
_FROM_CARGO = ("CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_BIN_", "CARGO_CRATE_", "OUT_DIR")


class CompilerCommand:
    """A GCC-style command line. Its paths are absolute."""

    def __init__(self, arguments: list[str], cwd: str) -> None:
        self.words = expanded(arguments, cwd)
        self.output: str | None = None
        self.inputs: list[str] = []
        self.folders: list[str] = []
        self.libraries: list[str] = []
        self.includes: list[str] = []
        words = iter(self.words)
        for word in words:
            option, value = (word, next(words, "")) if word in _TAKES_VALUE else (word[:2], word[2:])
            if option == "-o":
                self.output = absolute(value, cwd)
            elif option == "-L":
                self.folders.append(absolute(value, cwd))
            elif option in ("-I", "-isystem", "-iquote", "-idirafter"):
                self.includes.append(absolute(value, cwd))
            elif option == "-l":
                self.libraries.append(value)
            elif word.startswith("-Wl,"):
                self.inputs += [
                    absolute(each, cwd) for each in word.split(",") if each.endswith((".a", ".o"))
                ]
            elif not word.startswith("-"):
                self.inputs.append(absolute(word, cwd))
        self.cuda_host = next((each for each in self.inputs if each.endswith(CUDA_HOST_SUFFIX)), None)
        self.sources = [
            each
            for each in self.inputs
            if each.endswith(C_SUFFIXES + CXX_SUFFIXES) and each != self.cuda_host
        ]
        self.makes_code = bool(self.inputs) and _NO_CODE.isdisjoint(self.words)
        only_headers = all(each.endswith(_HEADER_SUFFIXES) for each in self.inputs)
        self.links = self.makes_code and "-c" not in self.words and not only_headers
        if self.links and not self.output:
            self.output = absolute("a.out", cwd)
        self.is_shared = not {"-shared", "--shared", "-dynamiclib", "-bundle"}.isdisjoint(self.words)
        self.object: str | None = None  # if it compiles one file, and does no more
        if self.makes_code and "-c" in self.words and (self.output or len(self.sources) == 1):
            stem = os.path.splitext(os.path.basename(self.inputs[-1]))[0]
            self.object = self.output or absolute(f"{stem}.o", cwd)


def absolute(path: str, cwd: str) -> str:
    return os.path.normpath(os.path.join(cwd, path))


def expanded(arguments: list[str], cwd: str, depth: int = 0) -> list[str]:
    words = []
    for word in arguments:
        if word[:1] == "@" and depth < _DEEPEST_RESPONSE_FILE and os.path.isfile(absolute(word[1:], cwd)):
            import shlex

            with open(absolute(word[1:], cwd), errors="surrogateescape") as file:
                words += expanded(shlex.split(file.read()), cwd, depth + 1)
        else:
            words.append(word)
    return words


def is_host_crate(arguments: list[str]) -> bool:
    """Cargo doesn't optimise build scripts, macros and what only those use."""
    is_tool = any(each == "proc-macro" or each.startswith("build_script_") for each in arguments)
    return is_tool or not any(each.startswith("opt-level=") for each in arguments)


def crate_types(arguments: list[str]) -> set[str]:
    named = (word for place, word in enumerate(arguments[1:]) if arguments[place] == "--crate-type")
    return {kind for word in named for kind in word.split(",")}


def profile_variables(profile: str, settings: dict[str, str]) -> dict[str, str]:
    """What gives one of Cargo's profiles these settings."""
    return {
        f"CARGO_PROFILE_{profile}_{key}".upper().replace("-", "_"): value for key, value in settings.items()
    }


def _added_for_rustc(plan: "dict[str, Any]", arguments: list[str]) -> list[str]:
    """Debug information would add .debug_gdb_scripts to what a program loads, and code that reads it."""
    kinds, is_test = crate_types(arguments), "--test" in arguments
    has_own = any(
        each == "-g" or each.removeprefix("-C").lstrip().startswith("debuginfo=") for each in arguments
    )
    takes_lines = plan["rustc_lines"] and not has_own and kinds <= {"lib", "rlib", "cdylib"}
    added: list[str] = ["-Cdebuginfo=1"] * takes_lines + plan["rustc"]
    return added + (plan["rustc_program"] if is_test or kinds == {"bin"} else [])


def _named_as_in_any_copy(arguments: list[str], source: str) -> list[str]:
    """PGO finds counts by symbol. Cargo hashes into those the whole path of a crate outside the workspace."""
    folder = os.environ.get("CARGO_MANIFEST_DIR", "")
    place = folder.removeprefix(source) if folder.startswith(source) else os.path.basename(folder)
    telling = ("--crate-name", "--crate-type", "--cfg", "--target")
    traits = [word for index, word in enumerate(arguments[1:]) if arguments[index] in telling]
    name = ",".join([place, os.environ.get("CARGO_PKG_VERSION", ""), *traits])
    return [f"metadata={name}" if word.startswith("metadata=") else word for word in arguments]


def _cargo_variables(plan: "dict[str, Any]", arguments: list[str]) -> dict[str, str]:
    """Only its command line tells which of Cargo's profiles a wheel's backend builds."""
    words = [part for each in arguments for part in each.split("=", 1)]
    words = words[: words.index("--")] if "--" in words else words
    if "--profile" in words[:-1]:
        profile = words[words.index("--profile") + 1]
    else:
        profile = "release" if {"--release", "-r"} & set(words) else "dev"
    settings = plan["cargo_settings"] if plan["active"] and {"build", "rustc"} & set(words) else {}
    return profile_variables(profile, settings) | dict(plan["cargo_variables"])


def _takes_macros(plan: "dict[str, Any]", command: CompilerCommand) -> bool:
    """A test may be built after the main build. So any file does, unless it is known to need none."""
    files = [each for each in command.inputs if each.endswith(_PREPROCESSED_SUFFIXES)]
    is_check = any(mark in each for each in (*files, command.output or "") for mark in _CHECK_MARKS)
    return not (is_check or command.cuda_host) and any(each not in plan["without_macros"] for each in files)


def _added(plan: "dict[str, Any]", command: CompilerCommand) -> list[str]:
    """With no list of files, all are in scope."""
    macros: list[str] = plan["macros"] if plan["macros"] and _takes_macros(plan, command) else []
    if not command.makes_code:
        return macros
    files, added = plan["files"], []
    in_scope = [files is None or each in files for each in command.sources]
    if any(each in plan["excluded"] for each in command.sources):
        added += plan["excluded_compile"]
    elif any(in_scope):
        added += plan["compile"]
    else:
        added += macros
    if command.links:
        added += ["-x", "none"] if "-x" in command.words else []
        if files is None or os.path.basename(command.output or "") in plan["linked"]:
            added += plan["link"] + (
                [] if command.is_shared or "-r" in command.words else plan["program_link"]
            )
        elif any(in_scope) or command.folders or len(command.inputs) > len(command.sources):
            added += plan["outside_link"]
    return added


def object_stamp(path: str) -> str:
    info = os.stat(path)
    return f"{info.st_ino}:{info.st_size}:{info.st_ctime_ns}"


def _without_dependency_options(words: list[str]) -> list[str]:
    operands = {place + 1 for place, word in enumerate(words) if word in ("-MF", "-MT", "-MQ")}
    options = ("-MD", "-MMD", "-MP", "-MF", "-MT", "-MQ")
    return [word for place, word in enumerate(words) if word not in options and place not in operands]


def _content(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _reuse(objects: "dict[str, Any]", arguments: list[str], cwd: str) -> bool:
    """Copies an earlier build's object, if this command would make the same."""
    command = CompilerCommand(arguments, cwd)
    if not (command.object and command.object in objects):
        return False
    earlier, stamp, words, read = objects[command.object]
    words = _without_dependency_options(expanded(words, cwd))
    try:
        if (
            _without_dependency_options(command.words)[-len(words) :] != words
            or object_stamp(earlier) != stamp
        ):
            return False
        if any(_content(ours) != _content(theirs) for ours, theirs in read if not os.path.isdir(ours)):
            return False
        files = {command.object: _content(earlier)}
    except OSError:
        return False
    # The build system expects its list of headers. An empty one will do, since trimtab keeps its own.
    named = [word for place, word in enumerate(command.words[1:]) if command.words[place] == "-MF"]
    named += [word.partition("D,")[2] for word in command.words if word.startswith(("-Wp,-MD,", "-Wp,-MMD,"))]
    if named or not {"-MD", "-MMD"}.isdisjoint(command.words):
        target = os.path.relpath(command.object, cwd).replace(" ", "\\ ")
        files[named[-1] if named else f"{os.path.splitext(command.object)[0]}.d"] = os.fsencode(
            f"{target}:\n"
        )
    for path, content in files.items():
        with open(path, "wb") as file:
            file.write(content)
    return True


def _main(plan_file: str, name: str, arguments: list[str]) -> int:
    with open(plan_file, "rb") as file:
        plan = marshal.load(file)
    role, real = plan["tools"][name]
    # A compiler's own helpers, and a wrapper such as ccache, must find the real tools.
    folders = os.environ.get("PATH", "").split(os.pathsep)
    os.environ["PATH"] = os.pathsep.join(each for each in folders if each != plan["folder"])
    cwd = os.getcwd()
    if (
        role == "strip"
        and plan["active"]
        and not any(each.startswith(("-o", "--only", "--v")) for each in arguments)
    ):
        return 0  # trimtab strips what ships, once it has read the symbols
    if role in ("rustc", "launcher"):
        real, *arguments = arguments
    launchers: list[str] = []
    if role == "cargo":
        os.environ.update(_cargo_variables(plan, arguments))
    elif role == "rustc":
        launchers += filter(None, [plan["rustc_launcher"]])
        if os.path.basename("".join(arguments[:1])) in ("rustc", "rustc.exe"):  # RUSTC_WORKSPACE_WRAPPER
            launchers.append(real)
            real, *arguments = arguments
        if plan["active"] and not is_host_crate(arguments):
            arguments += _added_for_rustc(plan, arguments)
            if "source_copy" in plan and any(each.startswith("-Cprofile-") for each in plan["rustc"]):
                arguments = _named_as_in_any_copy(arguments, plan["source_copy"])
    elif role == "compiler" and plan["active"]:
        arguments += _added(plan, CompilerCommand(arguments, cwd))
    if plan["records"] and role not in ("cargo", "other"):
        record = os.path.join(plan["records"], f"{time.time_ns()}-{os.getpid()}")
        with open(f"{record}.partial", "wb") as file:
            # Cargo tells a crate about itself through the environment.
            told = {key: value for key, value in os.environ.items() if key.startswith(_FROM_CARGO)}
            marshal.dump((role, real, cwd, expanded(arguments, cwd), told), file)
        os.replace(f"{record}.partial", f"{record}.command")
    if plan["active"] and "reuse" in plan and _reuse(plan["reuse"], arguments, cwd):
        return 0
    command = [*launchers, real, *arguments]
    if sys.platform != "win32":
        os.execvp(command[0], command)
    import subprocess

    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1], sys.argv[2], sys.argv[3:]))
