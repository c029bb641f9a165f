"""Links a finished build's target again, outside its build folder."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from trimtab.base.errors import BuildError
from trimtab.base.process.compiler_wrapper import CompilerCommand, absolute
from trimtab.base.process.run import run
from trimtab.base.store.files import digest, empty_folder, file_digest, fresh_copy
from trimtab.build.folder import Build
from trimtab.systems.builder import BUILD_ENVIRONMENT
from trimtab.toolchain.base import Toolchain
from trimtab.toolchain.elf import is_thin_archive
from trimtab.toolchain.padding import read_objects

_SIDE_FILES = ("-Map", "--dependency-file", "--out-implib")  # they belong to the build system's own link


class Relinker:
    """Its methods raise BuildError."""

    def __init__(self, build: Build, target: str, toolchain: Toolchain, folder: Path, log: Path) -> None:
        link = build.builder.link_command(build.path, build.graph.targets[target])
        self._build, self._toolchain, self._log, self._target = build, toolchain, log, target
        self._folder, self._cwd = empty_folder(folder), link.cwd
        self._command = CompilerCommand(list(link.arguments), str(link.cwd))
        self._numbers = count()
        self.words = [part for word in self._command.words for part in _apart(word)]
        if "-o" not in self.words:
            self.words += ["-o", "a.out"]

    def link(self, output: Path, flags: Sequence[str] = ()) -> Path:
        words = list(self.words)
        words[words.index("-o") + 1] = str(output)
        elsewhere = [
            f"-Wl,{option}={self._folder / 'side-file'}"
            for option in _SIDE_FILES
            if any(option in word for word in words)
        ]
        output.parent.mkdir(parents=True, exist_ok=True)
        self.call([*words, *elsewhere, *flags])
        return output

    def call(self, arguments: Sequence[str | Path]) -> str:
        result = run(arguments, cwd=self._cwd, env=BUILD_ENVIRONMENT, log=self._log)
        if not result.ok:
            raise BuildError(f"{self._target} could not be linked again: {result.complaint}", log=self._log)
        return result.output

    def copy_inputs(self, archiver: str) -> set[Path]:
        """From here on it links copies that hold machine code alone, so that no link generates code."""
        self._compile_sources()
        copies = {
            index: self._copy(path, archiver)
            for index, word in enumerate(self.words)
            if self.words[index - 1] != "-o" and (path := self._own_file(word))
        }
        with_lto = [index for index, path in copies.items() if any(e.holds_lto for e in read_objects(path))]
        generated = self._generated_code() if with_lto else []
        replacements = {index: [path] for index, path in copies.items()}
        if generated:
            replacements |= {index: self._without_lto(copies[index], archiver) for index in with_lto}
            replacements[with_lto[0]][:0] = generated
        self.words = [
            str(each) for index, word in enumerate(self.words) for each in replacements.get(index, [word])
        ]
        return {path for paths in replacements.values() for path in paths}

    def _own_file(self, word: str) -> Path | None:
        """The object or archive of this build that a word names."""
        paths = [absolute(word, str(self._cwd))]
        if word.startswith("-l"):
            names = [word[3:]] if word[2:3] == ":" else [f"lib{word[2:]}.so", f"lib{word[2:]}.a"]
            paths = [os.path.join(folder, name) for folder in self._command.folders for name in names]
        path = next((Path(each).resolve() for each in paths if os.path.isfile(each)), None)
        is_own = path and any(
            path.is_relative_to(each.resolve()) for each in (self._build.folder, self._folder)
        )
        return path if path and is_own and (is_thin_archive(path) or read_objects(path)) else None

    def _copy(self, path: Path, archiver: str) -> Path:
        """It keeps its path's end, by which a linker script or --exclude-libs may know it."""
        copy = self._folder / "inputs" / path.relative_to(path.anchor)
        if copy.exists():
            return copy
        if is_thin_archive(path):
            copy.parent.mkdir(parents=True, exist_ok=True)
            self.call([archiver, "qcs", copy, *self.call([archiver, "t", path]).splitlines()])
        else:
            fresh_copy(path, copy)
        return copy

    def _compile_sources(self) -> None:
        command, cwd = self._command, str(self._cwd)
        flags = [
            word
            for index, word in enumerate(self.words)
            if not (index and absolute(word, cwd) in command.inputs)
            and "-o" not in self.words[max(0, index - 1) : index + 1]
        ]
        quiet = "-Wno-unused-command-line-argument"
        for index, word in enumerate(self.words):
            if absolute(word, cwd) in command.sources:
                made = self._folder / f"{next(self._numbers)}-{Path(word).stem}.o"
                self.call([*flags, quiet, *self._count_names(word), "-c", word, "-o", made])
                self.words[index] = str(made)
        self.words += [quiet] * bool(command.sources)

    def _count_names(self, source: str) -> list[str]:
        """GCC finds a file's counts by the names of the program and the source."""
        output = self.words[self.words.index("-o") + 1]
        if self._toolchain.compiler.family != "gcc":
            return []
        is_namesake = len(self._command.inputs) == 1 and Path(output).name == Path(source).stem
        prefix = output.removesuffix(Path(output).name) if is_namesake else f"{output}-"
        return ["-dumpdir", prefix, "-dumpbase", Path(source).name, "-dumpbase-ext", Path(source).suffix]

    def _generated_code(self) -> list[Path]:
        """To make it takes as long as a build's link, and a search times one build often. So it is kept."""
        build, name = self._build, f"lto-{digest(self._target)[:12]}"
        linked = build.as_linked(build.linked_files([self._target])[self._target])
        kept, key = build.folder / "lto" / name, digest(file_digest(linked), self._command.words)
        files = build.stages.load(name, key, list[str])
        if files is None or not all((kept / each).is_file() for each in files):
            build.stages.forget(name)
            files = [each.name for each in self._generate_code(empty_folder(kept))]
            for other in (each for each in kept.iterdir() if each.name not in files):
                other.unlink()
            build.stages.save(name, key, files)
        for each in files:
            fresh_copy(kept / each, self._folder / "lto" / each)
        return [self._folder / "lto" / each for each in files]

    def _generate_code(self, folder: Path) -> list[Path]:
        """The objects that LTO makes, in the order in which the linker takes them."""
        if self._toolchain.compiler.family == "gcc":
            self.link(folder / "linked", ["-g0", "-save-temps", "-Wl,--strip-debug"])
            made = folder.glob("*.ltrans.o")
        else:
            self.link(folder / "linked", [f"-Wl,-plugin-opt=obj-path={folder / 'code'}", "-Wl,--strip-debug"])
            made = folder.glob("code*")
        return sorted(filter(read_objects, made), key=lambda path: [*map(int, re.findall(r"\d+", path.name))])

    def _without_lto(self, copy: Path, archiver: str) -> list[Path]:
        members = read_objects(copy)
        if all(each.holds_lto for each in members):
            return []
        if names := [each.name for each in members if each.holds_lto]:
            self.call([archiver, "ds", copy, *names])
        return [copy]


def _apart(word: str) -> Iterator[str]:
    """A file that is handed to the linker among its options becomes a word of its own."""
    parts = word.split(",")[1:] if word.startswith("-Wl,") else []
    if any(each in word for each in ("--exclude-libs", *_SIDE_FILES)) or not any(
        each.endswith((".a", ".o")) and each[0] != "-" for each in parts
    ):
        yield word
    else:
        yield from (
            each if each.endswith((".a", ".o")) and each[0] != "-" else f"-Wl,{each}" for each in parts
        )
