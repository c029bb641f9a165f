"""The changes to a project's files: planned, shown as a diff, and applied all or not at all."""

import difflib
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from trimtab.base.model.adoption import Action, AdoptedFile
from trimtab.base.store.files import replacing
from trimtab.systems.adoption.stamps import checksum, read_stamp, stamped


class Unsafe(Exception):
    """Why a file of the project's can't take its lines."""


@dataclass(frozen=True)
class _Change:
    action: Action
    old: str | None
    new: str

    @property
    def writes(self) -> bool:
        return self.action in ("create", "update")


class Patch:
    def __init__(self, root: Path, profiles: list[str], **notes: str | None) -> None:
        """`notes` go into each stamp."""
        self.root, self._profiles, self._notes = root, profiles, notes
        self.hazards: list[str] = []  # why it must not be applied
        self._changes: dict[str, _Change] = {}

    @property
    def files(self) -> list[AdoptedFile]:
        return [AdoptedFile(path, change.action) for path, change in self._changes.items()]

    @property
    def is_empty(self) -> bool:
        return not any(change.writes for change in self._changes.values())

    def own(self, path: str, text: str, *, is_page: bool = False) -> None:
        """A whole file. The build doesn't need the page, so an edited one is no obstacle."""
        old, comment = read_text(self.root / path), "<!-- {} -->" if is_page else "# {}"
        new = stamped(text, self._profiles, comment, path=path, **self._notes)
        stamp = read_stamp(old or "")
        is_edited = old is not None and stamp is not None and checksum(old) != stamp.checksum
        if old is None:
            self._add(path, "create", old, new)
        elif stamp and not stamp.is_newer and is_edited and (is_page or stamp.checksum == checksum(text)):
            self._add(path, "kept", old, old)
        elif old.replace("\r\n", "\n") == new:
            self._add(path, "unchanged", old, old)
        else:
            if not stamp:
                self.hazards.append(f"{path} is the project's own.")
            elif stamp.is_newer:
                self.hazards.append(f"{path} was written by a newer trimtab.")
            elif is_edited:
                self.hazards.append(f"{path} has been edited, and would have to change.")
            self._add(path, "update", old, new)

    def edit(self, path: str, change: Callable[[str], str]) -> None:
        """Some lines in a file of the project's. `change` adds them where they are missing."""
        old = read_text(self.root / path)
        try:
            if "\0" in (old or ""):
                raise Unsafe("it is not UTF-8 text")
            new = change(old or "")
        except Unsafe as problem:
            self.hazards.append(f"{path} can't be patched: {problem}.")
        else:
            self._add(path, "create" if old is None else "unchanged" if new == old else "update", old, new)

    def _add(self, path: str, action: Action, old: str | None, new: str) -> None:
        self._changes[path] = change = _Change(action, old, new)
        if not change.writes:
            return
        file = self.root / path
        folder = next(each for each in file.parents if os.path.lexists(each))
        if not file.resolve().is_relative_to(self.root) or (file.is_symlink() and not file.exists()):
            self.hazards.append(f"{path} is a link that leads out of the project.")
        elif file.is_dir() or not folder.is_dir():
            self.hazards.append(
                f"{path} can't be made: {(file if file.is_dir() else folder).name} is in its way."
            )
        elif not all(_is_writable(each) for each in (folder, file) if each.exists()):
            self.hazards.append(f"{path} is read-only.")

    def diff(self) -> str:
        lines: list[str] = []
        for path, change in self._changes.items():
            before = "/dev/null" if change.old is None else f"a/{path}"
            lines += difflib.unified_diff(_lines(change.old or ""), _lines(change.new), before, f"b/{path}")
        return "".join(
            each if each.endswith("\n") else f"{each}\n\\ No newline at end of file\n" for each in lines
        )

    def apply(self, root: Path) -> None:
        """New files come first, so that a project is never left with an include that leads nowhere."""
        done: list[tuple[Path, _Change]] = []
        try:
            for path, change in sorted(self._changes.items(), key=lambda each: each[1].action != "create"):
                if change.writes:
                    _write((root / path).resolve(), change.new)
                    done.append(((root / path).resolve(), change))
        except BaseException:
            for file, change in reversed(done):
                with suppress(OSError):
                    file.unlink() if change.old is None else _write(file, change.old)
            raise

    def is_current(self) -> bool:
        """Whether the files are still as they were when it was planned."""
        return all(read_text(self.root / path) == change.old for path, change in self._changes.items())


def read_text(path: Path) -> str | None:
    """Every byte survives the way back."""
    return path.read_bytes().decode(errors="surrogateescape") if path.is_file() else None


def inserted(text: str, lines: str, place: int | None = None) -> str:
    """After a blank line, and with the file's own line ends. At the end, if there is no `place`."""
    end = "\r\n" if "\r\n" in text else "\n"
    head, tail = (text, "") if place is None else (text[:place], text[place:])
    head += end if head and not head.endswith("\n") else ""
    return head + (end if head else "") + lines.replace("\n", end) + tail


def _lines(text: str) -> list[str]:
    """`str.splitlines` would split at a form feed too."""
    *whole, last = text.split("\n")
    return [*(f"{each}\n" for each in whole), *([last] if last else [])]


def _is_writable(path: Path) -> bool:
    """Root may write anywhere, but a file that nobody may write was marked so for a reason."""
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)


def _write(file: Path, text: str) -> None:
    with replacing(file) as partial:
        partial.write_bytes(text.encode(errors="surrogateescape"))
        if file.exists():
            shutil.copymode(file, partial)
