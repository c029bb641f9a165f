"""Puts wrappers for the compilers first on PATH, so that a makefile that ignores CFLAGS gets the flags."""

import marshal
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from trimtab.base.errors import InputError
from trimtab.base.model.platform import Platform
from trimtab.base.process import compiler_wrapper
from trimtab.base.store.files import empty_folder, write_atomically
from trimtab.systems.builder import BuildRequest
from trimtab.toolchain.programs import which

_TOOL = re.compile(
    r"(?:(?P<triple>\w+(?:-\w+){1,3}?)-)?"
    r"(?:(?P<c>cc|gcc|clang)|(?P<cxx>[cg]\+\+|clang\+\+)|(?:gcc-|llvm-)?(?P<other>ar|ranlib|strip))"
    r"(?:-[\d.]+|-posix|-win32)?"
)


class Tool(NamedTuple):
    role: str  # compiler, archiver, strip, cargo, rustc, launcher or other
    path: str


class RecordedCommand(NamedTuple):
    role: str
    tool: str
    cwd: str
    arguments: list[str]
    variables: dict[str, str]


class CompilerWrappers:
    """They live beside the build folder, where the project's own `clean` can't reach them."""

    def __init__(self, build: Path) -> None:
        self.home = build.with_name("observed")
        self.folder = self.home / "bin"
        self._plan, self._records = self.home / "plan", self.home / "records"

    @property
    def path(self) -> str:
        if os.pathsep in str(self.folder):
            raise InputError(
                f"PATH can't name {self.folder}.", f"Use a --workdir with no '{os.pathsep}' in it."
            )
        return os.pathsep.join([str(self.folder), os.environ.get("PATH", os.defpath)])

    def program(self, name: str) -> Path:
        return self.folder / (f"{name}.cmd" if sys.platform == "win32" else name)

    def install(self, tools: dict[str, Tool], plan: dict[str, Any]) -> None:
        empty_folder(self.home)
        self.folder.mkdir()
        self._records.mkdir()
        for name in tools:
            _write_stub(
                self.folder / name,
                [sys.executable, "-I", "-S", compiler_wrapper.__file__, str(self._plan), name],
            )
        plain = {name: tuple(tool) for name, tool in tools.items()}
        settings = {"tools": plain, "folder": str(self.folder), "active": True, "records": None}
        write_atomically(self._plan, marshal.dumps(plan | settings))

    @contextmanager
    def passive(self) -> Iterator[None]:
        """A configure script's checks must see the compiler as it is: under LTO, some come out wrong."""
        with self._changed(active=False):
            yield

    @contextmanager
    def recording(self) -> Iterator[None]:
        with self._changed(records=str(self._records)):
            yield

    def records(self) -> list[RecordedCommand]:
        """The oldest first."""
        return [
            RecordedCommand(*marshal.loads(path.read_bytes()))
            for path in sorted(self._records.glob("*.command"))
        ]

    def take_records(self, other: "CompilerWrappers") -> None:
        shutil.copytree(other._records, self._records, dirs_exist_ok=True)

    @contextmanager
    def _changed(self, **changes: object) -> Iterator[None]:
        plan = marshal.loads(self._plan.read_bytes()) | {"active": True, "records": None}
        write_atomically(self._plan, marshal.dumps(plan | changes))
        try:
            yield
        finally:
            write_atomically(self._plan, marshal.dumps(plan))


def c_tools(request: BuildRequest, named: list[Path], *, strips: bool) -> dict[str, Tool]:
    """By name, what each wrapper runs. `named` are compilers that the project knows by their paths."""
    tools, flags = dict[str, Tool](), request.flags
    for name, match in _tools_on_path().items():
        real = which(name)
        is_native = not match["triple"] or Platform.of(match["triple"]).runs_here
        if not real or (request.cross and is_native and not match["other"]):
            continue  # a cross build's own helpers are built for this machine
        if match["other"] == "strip":
            tools |= {name: Tool("strip", str(real))} if strips else {}
        elif match["other"] == "ar":
            tools[name] = Tool("archiver", flags.archiver or str(real))
        elif match["other"]:
            tools[name] = Tool("other", flags.ranlib or str(real))
        else:
            chosen = (request.c_compiler if match["c"] else request.cxx_compiler) if is_native else None
            tools[name] = Tool("compiler", str(chosen or real))
    for compiler in filter(None, [*named, request.c_compiler, request.cxx_compiler]):
        tools[compiler.name] = Tool("compiler", str(compiler))
    return tools


def _tools_on_path() -> dict[str, re.Match[str]]:
    names = []
    for folder in os.get_exec_path():
        with suppress(OSError):
            names += [name.removesuffix(".exe") for name in os.listdir(folder)]
    return {name: match for name in names if (match := _TOOL.fullmatch(name))}


def _write_stub(path: Path, command: list[str]) -> None:
    path.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n'))
    path.chmod(0o755)
    if sys.platform == "win32":  # a makefile's shell takes the script above, and all else this one
        words = " ".join(f'"{word}"' for word in command).replace("%", "%%")
        path.with_name(f"{path.name}.cmd").write_text(f"@{words} %*\n")
