"""The names of source files: as the compiler was given them, as a tree, and across two checkouts."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable

_DRIVE = re.compile(r"[A-Za-z]:[\\/]")
_MOST_NAMESAKES = 8
_DEEPEST = 32


def unit_label(name: str, folder: str) -> str:
    """A unit's name and the folder where it was compiled, as one label."""
    if "/@/" in name:  # rustc cuts a crate into units whose names change with every edit
        name = name.partition("/@/")[0]
        name = name if name.startswith("/") else posixpath.join(folder, name)  # every crate has a src/lib.rs
    return f"{name}\0{folder}"


def unit_name(label: str) -> str:
    return label.partition("\0")[0]


def unit_path(label: str) -> str:
    name, is_file, folder = label.partition("\0")
    if not is_file or name.startswith("<"):
        return name
    if name.startswith("./") and folder.startswith("./"):  # -ffile-prefix-map=ROOT=. cut the root from both
        folder = ""
    if _DRIVE.match(name) or _DRIVE.match(folder):
        name, folder = name.replace("\\", "/"), "" if _DRIVE.match(name) else folder.replace("\\", "/")
    return posixpath.normpath(posixpath.join(folder, name))


def branches(paths: list[str]) -> list[list[str]]:
    """Each path in pieces, cut only where the tree forks: ['/src/', 'vm/', 'ops.c']."""
    parts = [
        [path] if path.startswith("[") else re.findall(r"[^/]*/|[^/]+", path) or [path] for path in paths
    ]
    children: dict[str, set[str]] = {}
    for pieces in parts:
        parent = ""
        for piece in pieces[:_DEEPEST]:
            children.setdefault(parent, set()).add(piece)
            parent += piece
    found = []
    for pieces in parts:
        cut, parent = [pieces[0]], pieces[0]
        for piece in pieces[1:]:
            if len(children.get(parent, ())) > 1 or not piece.endswith("/"):
                cut.append(piece)
            else:
                cut[-1] += piece
            parent += piece
        found.append(cut)
    return found


def moved_root(base: Iterable[str], new: Iterable[str]) -> tuple[str, str] | None:
    """The base's folder and the new one, where the two sides were built in different checkouts."""
    old, now = set(base), set(new)
    namesakes: dict[str, list[str]] = {}
    for path in sorted(now - old):
        namesakes.setdefault(posixpath.basename(path), []).append(path)
    votes: Counter[tuple[str, str]] = Counter()
    for path in sorted(old - now):
        for other in namesakes.get(posixpath.basename(path), [])[:_MOST_NAMESAKES]:
            tail = posixpath.commonprefix([path.split("/")[::-1], other.split("/")[::-1]])
            if len(tail) < min(path.count("/"), other.count("/")) + 1:
                cut = len("/".join(tail))
                votes[path[:-cut], other[:-cut]] += 1
    for (before, after), count in votes.most_common(1):
        # A folder that moved within one checkout is a change, and leaves most files where they were.
        staying = sum(not path.startswith("[") and "/" in path for path in old & now)
        if count > staying and not any(
            path.startswith(before) and not path.startswith(after) for path in now
        ):
            return before, after
    return None
