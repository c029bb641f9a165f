"""Every failure that a user can meet, each with its exit status and a next step."""

import errno
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path


class TrimtabError(Exception):
    """A failure with a known cause. `hint` is the next step, and `log` holds the details."""

    exit_status = 2

    def __init__(self, message: str, hint: str | None = None, log: "Path | None" = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.log = log

    def __str__(self) -> str:
        return f"{self.message} {self.hint}" if self.hint else self.message


class InputError(TrimtabError):
    """Bad usage, a bad config, or a workload that fails on the baseline."""


class DiskFullError(TrimtabError):
    """No room to write. It ends the whole run, since it says nothing about the profile at hand."""

    def __init__(self, where: "Path | str | None") -> None:
        super().__init__(
            f"The disk is full{f' at {where}' if where else ''}.",
            "Free some space and run again (finished stages are kept), or use --workdir on another disk.",
        )


class ToolMissingError(TrimtabError):
    """A program is absent, or can't do what is needed."""

    exit_status = 3


class BuildError(TrimtabError):
    """A build failed, or a profile did not take effect. Only the baseline's ends the run."""

    exit_status = 3


class ProfileError(TrimtabError):
    """The one profile that a command is about does not build, though the baseline does."""

    exit_status = 1


def explained(error: OSError, folder: "Path | None" = None) -> TrimtabError:
    """For one that nothing nearer its cause has explained."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return DiskFullError(error.filename2 or error.filename or folder)
    where = f"{error.filename}: " if error.filename else ""
    return InputError(f"{where}{error.strerror or error}.", "Check the path and its permissions.")


def did_you_mean(word: str, choices: Iterable[str], *, shown: int = 12) -> str:
    """A hint that names the nearest of `choices`, or lists them when none is near."""
    import difflib  # slow to import, and seldom needed

    known = sorted(choices)
    if near := difflib.get_close_matches(word, known, n=1):
        return f"Did you mean '{near[0]}'?"
    return f"Choose from: {some_of(known, shown)}." if known else "There are none to choose from."


def some_of(names: Iterable[str], shown: int = 3) -> str:
    """The first few names for a message: 'a, b, c and 4 more'."""
    listed = list(names)
    more = f" and {len(listed) - shown} more" if len(listed) > shown else ""
    return ", ".join(listed[:shown]) + more
