"""Questions about the user's repository."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from trimtab.base.errors import InputError
from trimtab.base.model.history import DIRTY, Commit
from trimtab.workflows.history.git.command import git, git_line, try_git

_DEEPEN = "Fetch the whole history: git fetch --unshallow, or fetch-depth: 0 for GitHub's checkout."
_MAIN_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_LONGEST_TITLE = 300


@dataclass(frozen=True)
class Repository:
    root: Path

    @staticmethod
    def around(folder: Path) -> "Repository":
        result = try_git(folder, "rev-parse", "--show-toplevel")
        if result.status:
            reason = result.errors.partition("\n")[0].removeprefix("fatal: ")
            raise InputError(
                f"{folder} is not in a git repository that can be read ({reason}).",
                "History goes by commit: run it in a clone, or 'git init' and commit.",
            )
        return Repository(Path(os.fsdecode(result.output).removesuffix("\n")).resolve())

    @cached_property
    def cut_off(self) -> frozenset[str]:
        """In a shallow clone, the commits whose parents are missing."""
        path = self.git_path("shallow")
        return frozenset(path.read_text().split() if path.exists() else ())

    def git_path(self, name: str) -> Path:
        return self.root / os.fsdecode(git(self.root, "rev-parse", "--git-path", name)).removesuffix("\n")

    def find(self, name: str) -> str | None:
        found = git_line(self.root, "rev-parse", "--verify", "--quiet", "--end-of-options", name)
        if not (found and found.isalnum()):  # a range has several lines
            return None
        return git_line(self.root, "rev-parse", "--verify", "--quiet", f"{found}^{{commit}}")

    def resolve(self, name: str) -> str:
        if found := self.find(name):
            return found
        if not self.find("HEAD"):
            raise InputError(f"The repository at {self.root} has no commits.", "Commit first.")
        if self.cut_off:
            raise InputError(f"There is no revision '{name}' in this shallow clone.", _DEEPEN)
        raise InputError(f"There is no revision '{name}'.", "Check it with 'git log', or fetch it.")

    def line(self, span: str) -> list[str]:
        """The first-parent commits of A..B, or of all the history of one revision, oldest first."""
        start, dots, end = span.partition("..")
        if end.startswith("."):
            raise InputError(f"'{span}' is not a line of commits.", "Give a range with two dots: A..B.")
        ends = (
            [self.resolve(end or "HEAD"), f"^{self.resolve(start or 'HEAD')}"]
            if dots
            else [self.resolve(span)]
        )
        return git(self.root, "rev-list", "--first-parent", *ends, "--").decode().split()[::-1]

    def commits(self, revisions: Sequence[str]) -> list[Commit]:
        given = "".join(f"{each}\n" for each in revisions).encode()
        options = ["--stdin", "--no-walk=unsorted", "--encoding=UTF-8", "--format=%P%x00%ct%x00%an%x00%s%x00"]
        fields = (
            git(self.root, "rev-list", *options, given=given).decode(errors="replace").split("\0")
            if given
            else []
        )
        found = []
        for head, time, author, title in zip(*[iter(fields)] * 4, strict=False):
            _, revision, *parents = head.split()
            parent = parents[0] if parents else self._lost_parent(revision)
            found.append(Commit(revision, parent, int(time or 0), author, title[:_LONGEST_TITLE]))
        return found

    def _lost_parent(self, revision: str) -> str | None:
        """A shallow clone hides it, but the commit still names it."""
        second = git(self.root, "cat-file", "commit", revision).split(b"\n")[1].decode(errors="replace")
        return second.removeprefix("parent ") if second.startswith("parent ") else None

    def current(self, code: Collection[Path]) -> Commit:
        """HEAD, marked as dirty if a tracked file has changed or one of `code` is untracked."""
        (head,) = self.commits([self.resolve("HEAD")])
        changed = git(
            self.root, "status", "--porcelain", "--untracked-files=no", "--ignore-submodules=untracked"
        )
        untracked = git(self.root, "ls-files", "-z", "--others", "--exclude-standard").split(b"\0")
        if changed or any(self.root / os.fsdecode(name) in code for name in untracked):
            return msgspec.structs.replace(head, revision=head.revision + DIRTY, parent=head.revision)
        return head

    def base_for(self, head: Commit, name: str | None) -> str | None:
        """The merge base with `name`, or else with the main branch. On that branch, the commit before."""
        if chosen := name or self._main_branch():
            other = self.find(f"origin/{chosen}") if not self.find(chosen) else None
            base = git_line(self.root, "merge-base", "HEAD", other or self.resolve(chosen))
            if not base:
                hint = _DEEPEN if self.cut_off else "If history was rewritten, name a commit that both share."
                raise InputError(f"HEAD and {chosen} have no commit in common here.", hint)
            if name or base != head.revision:
                return base
        if head.parent and not self.find(head.parent):
            raise InputError("The base is missing from this shallow clone.", _DEEPEN)
        return head.parent

    def _main_branch(self) -> str | None:
        return os.environ.get("GITHUB_BASE_REF") or next(
            (each for each in _MAIN_BRANCHES if self.find(each)), None
        )

    def tags(self) -> dict[str, tuple[str, str]]:
        """By its full name, each tag's own object and the commit that it names."""
        listed = git(
            self.root, "for-each-ref", "--format=%(refname) %(objectname) %(*objectname)", "refs/tags"
        )
        lines = map(str.split, os.fsdecode(listed).splitlines())
        return {name: (ids[0], ids[-1]) for name, *ids in lines}
