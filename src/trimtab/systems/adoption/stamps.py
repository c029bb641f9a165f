"""The line by which adopt knows a file as its own, and knows whether anyone has edited it."""

import hashlib
import re
from typing import NamedTuple

_FORMAT = 1
_STAMP = re.compile(
    r"^.*Written by trimtab adopt \(format (\d+); ([^;]*); ([0-9a-f]{12})\)(.*)\n", re.MULTILINE
)


class Stamp(NamedTuple):
    is_newer: bool
    profiles: list[str]
    checksum: str  # of the rest of the file, as it was written
    # What a later run must know, and the first release did not write:
    path: str | None = None  # in the project
    left_out: tuple[str, ...] = ()  # the profiles that were rejected
    extends: str | None = None  # the project's own option


def stamped(text: str, profiles: list[str], comment: str, **notes: str | None) -> str:
    """`comment` has {} where its words go. `notes` are a `Stamp`'s later fields."""
    words = f"Written by trimtab adopt (format {_FORMAT}; {', '.join(profiles)}; {checksum(text)})."
    more = "".join(f" {key}={value}" for key, value in notes.items() if value)
    line = comment.format(f"{words} It keeps your edits.{more}") + "\n"
    first, _, rest = text.partition("\n")
    return f"{first}\n{line}{rest}" if first.startswith("#!") else line + text


def read_stamp(text: str) -> Stamp | None:
    if not (found := _STAMP.search(text)):
        return None
    notes = dict(re.findall(r" (\w+)=(\S+)", found[4]))
    left_out = tuple(filter(None, notes.get("left_out", "").split(",")))
    is_newer, profiles = int(found[1]) > _FORMAT, found[2].split(", ")
    return Stamp(is_newer, profiles, found[3], notes.get("path"), left_out, notes.get("extends"))


def checksum(text: str) -> str:
    """Git may have changed the line ends."""
    plain = _STAMP.sub("", text.removeprefix("\ufeff").replace("\r\n", "\n"), count=1)
    return hashlib.sha256(plain.encode(errors="surrogateescape")).hexdigest()[:12]
