"""A stage's inputs, as its tools were seen to read them, and which of them have changed since."""

import os
import re
import stat
import sys
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path
from typing import TypeVar

import msgspec

from trimtab.base.store.files import digest
from trimtab.base.store.sources import SourceTree, content_mark, inode_stamp
from trimtab.base.store.stages import StageCache
from trimtab.base.store.workdir import Workdir
from trimtab.toolchain.elf import is_linked
from trimtab.toolchain.tracer import Trace

T = TypeVar("T")

ABSENT = "-"
EVERYTHING = "*"  # a change that no single file stands for

# They tell where a command was typed, and differ between one terminal and the next.
_VOLATILE = re.compile(
    r"_|(OLD)?PWD|SHLVL|(COLOR)?TERM(_.*)?|COLUMNS|LINES|LS_COLORS|NO_COLOR|(SSH|TMUX|XDG_SESSION).*|WINDOWID"
)
_NEVER_INPUTS = re.compile(r"^/(proc|sys|dev|run)(/|$)|/__pycache__(/|$)|/\.git/(index|objects)")
_SYSTEM = (
    "/usr/include/",
    "/usr/lib",
    "/usr/share/",
    "/usr/bin/",
    "/lib",
    "/etc/",
    sys.base_prefix + "/lib/",
)
_LARGEST_HASHED = 1 << 20  # outside the project, where a larger file is a tool or a library


class Inputs(msgspec.Struct):
    contents: dict[str, tuple[str, str]] = {}  # each file that was read: its inode's stamp, and its content's
    kinds: dict[str, str] = {}  # each path that was only looked for: what was there
    listings: dict[str, list[str]] = {}  # each folder that was listed
    variables: dict[str, str] = {}  # a digest of each one in the environment
    asked: set[str] = set()  # the variables that a tool asked for
    source: str | None = None  # a digest of all the source, if some tool could not be watched


class InputChecker:
    def __init__(self, sources: SourceTree, workdir: Workdir, config_file: Path) -> None:
        self._sources, self._config_file = sources, str(config_file)
        self._root = f"{sources.root}/"
        self._own = tuple(f"{folder}/" for folder in workdir.folders)
        self._real_folder = cache(os.path.realpath)

    def add(
        self, inputs: Inputs, trace: Trace, *, copy: Path | None = None, keep: Path | None = None
    ) -> None:
        """A file in `copy` stands for its original. In the work folder, only those in `keep` count."""
        inputs.variables, inputs.asked = _variables(), inputs.asked | trace.variables
        inputs.source = inputs.source or (None if trace.is_complete else self._all_source)
        written = {self.named(each) for paths in trace.written.values() for each in paths}
        read = {self.named(each) for paths in trace.read.values() for each in paths}
        if not trace.is_complete:  # the source is covered as a whole
            named = (self.named(each) for each in trace.arguments if os.path.isfile(each))
            read |= {each for each in named if not each.startswith((self._root, *self._own))}
        scratch = {os.path.dirname(each) for each in written if not each.startswith(self._root)}
        for path in read | set(map(self.named, trace.looked_for)):
            if original := self.original(path, copy):
                name = original.removeprefix(self._root)
                if path in read and name in self._sources.files:  # as it was copied, whatever it is by now
                    inputs.contents.setdefault(original, ("", self._sources.files[name]))
                elif (
                    os.path.isdir(path) or not (path in written or os.path.lexists(path)) or "/.git/" in path
                ):
                    self._note(inputs, original, path in read, None)
                elif name in self._sources.files:
                    self._note(inputs, original, False, None)
            elif f"{path}/".startswith(self._own):
                is_data = (
                    keep
                    and path in read
                    and path not in written
                    and path.startswith(f"{keep}/")
                    and os.path.isfile(path)
                )
                if is_data and not is_linked(Path(path)):
                    self._note(inputs, path, True, None)
            elif path not in written and path not in scratch:
                self._note(inputs, path, path in read, trace.started)
            elif path.startswith(self._root) and path in read:
                self._note(inputs, path, True, None)

    def add_similar(self, inputs: Inputs) -> None:
        """For a tool that ran unwatched: each source file of a kind that the watched ones read."""
        kinds = self._suffixes(inputs, self._root)
        for name, mark in self._sources.printable_files.items():
            if _suffix(name) in kinds and name in self._sources.files:
                inputs.contents.setdefault(self._root + name, ("", mark))

    def named(self, path: str) -> str:
        """Without `..`. Links stay, so that a change of one is seen, except in the work folder."""
        folder, name = os.path.split(path)
        folder, name = (path, "") if name in (".", "..") else (folder, name)
        plain, real = os.path.normpath(folder), self._real_folder(folder)
        is_own = f"{plain}/".startswith(self._own) or f"{real}/".startswith(self._own)
        found = os.path.normpath(
            os.path.join(real if is_own or self._real_folder(plain) != real else plain, name)
        )
        return os.path.realpath(found) if is_own and os.path.islink(found) else found

    def original(self, path: str, copy: Path | None) -> str | None:
        if copy and f"{path}/".startswith(f"{copy}/"):
            return str(self._sources.root) + path.removeprefix(str(copy))
        return None

    def changes(self, inputs: Inputs, *, every_variable: bool = False) -> set[str]:
        """The paths that differ, with EVERYTHING if more than files may."""
        found = {path for path, kind in inputs.kinds.items() if _kind_of(path) != kind}
        found |= {path for path, marks in inputs.contents.items() if not self._is_unchanged(path, *marks)}
        found |= {path for path in inputs.listings if self._has_other_entries(inputs, path)}
        names = {name for name, _ in inputs.variables.items() ^ _variables().items()}
        is_read = every_variable or inputs.source or names & inputs.asked
        if inputs.source not in (None, self._all_source if inputs.source else None) or (
            names and (is_read or _mention(inputs, (rf"\b{re.escape(name)}\b" for name in names)))
        ):
            found.add(EVERYTHING)
        return found

    def load(
        self, stages: StageCache, name: str, key: str, kind: type[T], *, every_variable: bool = False
    ) -> T | None:
        """A stage's result, if all that it read is as it was."""
        found = stages.load(name, key, tuple[Inputs, kind])  # type: ignore[valid-type]
        return found[1] if found and not self.changes(found[0], every_variable=every_variable) else None

    def save(
        self, stages: StageCache, name: str, key: str, result: object, trace: Trace, build: Path
    ) -> None:
        """For a stage that runs a build's programs. Its key must cover those."""
        self.add(inputs := Inputs(), trace, keep=build)
        stages.save(name, key, (inputs, result))

    @cached_property
    def _all_source(self) -> str:
        files = self._sources.printable_files
        return digest({name: mark for name, mark in files.items() if self._root + name != self._config_file})

    def _note(self, inputs: Inputs, path: str, was_read: bool, started: int | None) -> None:
        """A file that changed after `started` may have been read in either state."""
        if _NEVER_INPUTS.search(path) or path in (inputs.contents if was_read else inputs.kinds):
            return
        if not was_read:
            inputs.kinds[path] = _kind_of(path)
        elif os.path.isdir(path):
            inputs.listings.setdefault(path, self._entries(path))
        elif os.path.isfile(path):
            info = os.stat(path)
            is_settled = started is None or info.st_ctime_ns <= started
            inputs.contents[path] = (
                (inode_stamp(info), self._mark(path, info)) if is_settled else ("", ABSENT)
            )
        elif path.removeprefix(self._root) in self._sources.files:  # any other was a temporary file
            inputs.contents[path] = ("", ABSENT)

    def _mark(self, path: str, info: os.stat_result) -> str:
        if info.st_size > _LARGEST_HASHED and not path.startswith((self._root, *self._own)):
            return f"{info.st_size}:{info.st_mtime_ns}"
        return content_mark(Path(path))

    def _is_unchanged(self, path: str, stamp: str, mark: str) -> bool:
        if not stamp:
            return self._sources.files.get(path.removeprefix(self._root)) == mark
        try:
            info = os.stat(path)
            return inode_stamp(info) == stamp or self._mark(path, info) == mark
        except OSError:
            return False

    @cached_property
    def _source_folders(self) -> dict[str, set[str]]:
        folders: dict[str, set[str]] = defaultdict(set)
        for name in self._sources.printable_files:
            parts = name.split(os.sep)
            for depth, part in enumerate(parts):
                folders[os.path.join(self._sources.root, *parts[:depth])].add(
                    part + "/" * (depth + 1 < len(parts))
                )
        return folders

    def _entries(self, folder: str) -> list[str]:
        """A folder's name ends with a slash. In the source, what tools leave there is left out."""
        if f"{folder}/".startswith(self._root) and "/.git/" not in f"{folder}/":
            return sorted(self._source_folders.get(folder, ()))
        try:
            entries = [ascii(each.name)[1:-1] + "/" * each.is_dir() for each in os.scandir(folder)]
        except OSError:
            return []
        return sorted(each for each in entries if each != "__pycache__/")

    def _has_other_entries(self, inputs: Inputs, folder: str) -> bool:
        """Make lists its folder in every build, so a report that is saved there must not count.

        A file that came or went counts if the stage took all the folder's files, or read another of its kind,
        or read a file with a pattern for it.
        """
        known = inputs.listings[folder]
        other = set(known).symmetric_difference(self._entries(folder))
        if not (other := {name for name in other if f"{folder}/{name}" != self._config_file}):
            return False
        suffixes = set(map(_suffix, other))
        return (
            any(name.endswith("/") for name in other)
            or all(f"{folder}/{name}" in inputs.contents for name in known if not name.endswith("/"))
            or bool(suffixes & (self._suffixes(inputs, self._root) | self._suffixes(inputs, f"{folder}/")))
            or _mention(inputs, (rf"\*{re.escape(suffix)}\b" for suffix in suffixes if suffix))
        )

    def _suffixes(self, inputs: Inputs, folder: str) -> set[str]:
        return {_suffix(path) for path in inputs.contents if path.startswith(folder)}


def _variables() -> dict[str, str]:
    names = (name for name in os.environ if not _VOLATILE.fullmatch(name))
    return {ascii(name)[1:-1]: digest(os.fsencode(os.environ[name]))[:16] for name in names}


def _mention(inputs: Inputs, patterns: Iterable[str]) -> bool:
    """Whether a build script could hold one. Shells, Make and Python take variables without asking."""
    pattern = "|".join(patterns).encode()
    files = (Path(each) for each in inputs.contents if not each.startswith(_SYSTEM) and os.path.isfile(each))
    texts = (each.read_bytes() for each in files if each.stat().st_size <= 8 * _LARGEST_HASHED)
    return bool(pattern) and any(b"\0" not in text[:1024] and re.search(pattern, text) for text in texts)


def _kind_of(path: str) -> str:
    try:
        mode = os.lstat(path).st_mode
    except OSError:
        return ABSENT
    if stat.S_ISLNK(mode):
        return f"{os.readlink(path)!a} {os.path.exists(path)}"
    return "folder" if stat.S_ISDIR(mode) else "program" if mode & stat.S_IXUSR else "file"


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1]
