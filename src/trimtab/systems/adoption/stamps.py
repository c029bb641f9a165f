"""The line by which adopt knows a file as its own, and knows whether anyone has edited it."""

import hashlib
import re
from typing import NamedTuple

_FORMAT = 1
_STAMP = re.compile(
    r"^.*Written by trimtab adopt \(format (\d+); ([^;]*); ([0-9a-f]{12})\).*\n", re.MULTILINE
)


class Stamp(NamedTuple):
    is_newer: bool
    profiles: list[str]
    checksum: str  # of the rest of the file, as it was written


def stamped(text: str, profiles: list[str], comment: str) -> str:
    """`comment` has {} where its words go."""
    words = f"Written by trimtab adopt (format {_FORMAT}; {', '.join(profiles)}; {checksum(text)})."
    line = comment.format(f"{words} It keeps your edits.") + "\n"
    first, _, rest = text.partition("\n")
    return f"{first}\n{line}{rest}" if first.startswith("#!") else line + text


def read_stamp(text: str) -> Stamp | None:
    found = _STAMP.search(text)
    return Stamp(int(found[1]) > _FORMAT, found[2].split(", "), found[3]) if found else None


def checksum(text: str) -> str:
    """Git may have changed the line ends."""
    plain = _STAMP.sub("", text.removeprefix("\ufeff").replace("\r\n", "\n"), count=1)
    return hashlib.sha256(plain.encode(errors="surrogateescape")).hexdigest()[:12]
