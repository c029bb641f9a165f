"""Private work trees for past commits.

`git worktree` would register them in the user's repository, run its hooks and leave out submodules. These are
repositories of their own, which borrow the user's objects.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from trimtab.base.store.files import remove_folder, write_atomically
from trimtab.workflows.history.git.command import GitError, git, try_git
from trimtab.workflows.history.git.repository import Repository


@dataclass(frozen=True)
class GitObjects:
    """Where a repository's objects are, with those of the submodules that the user has checked out."""

    objects: Path
    cut_off: frozenset[str]
    tags: dict[str, str]
    submodules: dict[str, "GitObjects"]


def local_objects(repository: Repository) -> GitObjects:
    root = repository.root
    inner = [path for path, _ in _gitlinks(root, "HEAD") if (root / path / ".git").exists()]
    return GitObjects(
        repository.git_path("objects").resolve(),
        repository.cut_off,
        {name: own for name, (own, _) in repository.tags().items()},
        {path: local_objects(Repository(root / path)) for path in inner},
    )


def check_out(tree: Path, objects: GitObjects, revision: str) -> None:
    """Only the files that differ are written, so a build there can be incremental."""
    try:
        _switch(tree, objects, revision)
    except GitError:  # a killed run leaves locks, and rewritten history leaves a HEAD that is gone
        remove_folder(tree)
        _switch(tree, objects, revision)
    for path, pinned in _gitlinks(tree, revision):
        if path in objects.submodules:
            check_out(tree / path, objects.submodules[path], pinned)


def _switch(tree: Path, objects: GitObjects, revision: str) -> None:
    home = tree / ".git"
    if not (home / "HEAD").exists():
        tree.mkdir(parents=True, exist_ok=True)
        git(tree, "init", "--quiet", "--template=", f"--object-format={_object_format(revision)}")
    write_atomically(home / "objects/info/alternates", os.fsencode(f"{objects.objects}\n"))
    write_atomically(
        home / "packed-refs", os.fsencode("".join(f"{id} {name}\n" for name, id in objects.tags.items()))
    )
    (home / "shallow").unlink(missing_ok=True)
    if objects.cut_off:
        (home / "shallow").write_text("".join(f"{each}\n" for each in objects.cut_off))
    # Naming the folders keeps git from taking the enclosing repository, the user's, for a damaged one here.
    here = [f"--git-dir={home}", f"--work-tree={tree}", "-c", f"core.hooksPath={os.devnull}"]
    for command in (["checkout", "--quiet", "--force", "--detach", revision], ["clean", "-ffdxq"]):
        result = try_git(tree, *here, *command)
        if result.status or "error:" in result.errors:  # a file that is missing doesn't change the status
            reason = result.errors.partition("\n")[0].partition(": ")[2]
            raise GitError(f"It can't be checked out: {reason}.", "Fetch it whole, with its submodules.")


def _object_format(revision: str) -> str:
    return "sha256" if len(revision) == 64 else "sha1"


def _gitlinks(root: Path, revision: str) -> Iterator[tuple[str, str]]:
    for entry in try_git(root, "ls-tree", "-r", "-d", "-z", revision).output.split(b"\0"):
        if entry.startswith(b"160000 "):
            about, _, path = entry.partition(b"\t")
            yield os.fsdecode(path), about.split()[2].decode()


@dataclass(frozen=True)
class CommitPack:
    """Some commits, without their history, for a machine that can't read the user's disk."""

    pack: bytes
    revisions: frozenset[str]
    submodules: dict[str, "CommitPack"]


def pack_commits(root: Path, objects: GitObjects, revisions: Sequence[str]) -> CommitPack:
    given = "".join(f"{each}\n" for each in revisions).encode()
    listed = git(root, "rev-list", "--objects", "--no-walk", "--ignore-missing", "--stdin", given=given)
    pinned: dict[str, set[str]] = {path: set() for path in objects.submodules}
    for revision in revisions if pinned else ():
        for path, commit in _gitlinks(root, revision):
            pinned.get(path, set()).add(commit)
    return CommitPack(
        git(root, "pack-objects", "--stdout", "--quiet", given=listed),
        frozenset(revisions),
        {
            path: pack_commits(root / path, objects.submodules[path], sorted(each))
            for path, each in pinned.items()
            if each
        },
    )


def unpack_commits(pack: CommitPack, folder: Path) -> GitObjects:
    folder.mkdir(parents=True, exist_ok=True)
    git(
        folder,
        "init",
        "--quiet",
        "--bare",
        "--template=",
        f"--object-format={_object_format(min(pack.revisions))}",
    )
    git(folder, f"--git-dir={folder}", "index-pack", "--stdin", given=pack.pack)
    inner = {
        path: unpack_commits(each, folder / f"submodule-{number}")
        for number, (path, each) in enumerate(pack.submodules.items())
    }
    return GitObjects(folder / "objects", pack.revisions, {}, inner)
