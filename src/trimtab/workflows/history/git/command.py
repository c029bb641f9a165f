"""Runs git."""

import os
import shutil
from pathlib import Path

from trimtab.base.errors import InputError, ToolMissingError
from trimtab.base.process.disk import check_disk
from trimtab.base.process.query import Answer, query

# A hook sets the first few, and they would send a command meant for a private tree to the user's own.
_ENVIRONMENT = {
    **dict.fromkeys(["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"]),
    "GIT_OPTIONAL_LOCKS": "0",  # or 'status' would rewrite the user's index
    "LANGUAGE": "C",
}


class GitError(InputError):
    pass


def try_git(folder: Path, *arguments: str | Path, given: bytes | Path = b"") -> Answer:
    if not shutil.which("git"):
        raise ToolMissingError("git was not found.", "Install it: apt install git")
    result = query(["git", *arguments], folder, _ENVIRONMENT, given)
    if "error:" in result.errors or (result.status and result.errors):
        # Of a file that it can't write, git may give no cause.
        check_disk(result.errors, folder if "write" in result.errors else None)
    return result


def git(folder: Path, *arguments: str | Path, given: bytes | Path = b"") -> bytes:
    result = try_git(folder, *arguments, given=given)
    if result.status:
        reason = " ".join(result.errors.split())[:400].removeprefix("fatal: ").rstrip(".")
        raise GitError(f"git {arguments[0]} failed: {reason}.", f"Check the repository at {folder}.")
    return result.output


def git_line(folder: Path, *arguments: str | Path) -> str | None:
    """None if git has no answer."""
    result = try_git(folder, *arguments)
    return None if result.status else os.fsdecode(result.output).removesuffix("\n")
