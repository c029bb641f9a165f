"""Symbol names as their authors wrote them, from C++'s (Itanium and MSVC) and Rust's manglings."""

import re
from collections import Counter
from collections.abc import Callable
from math import log2

_MANGLED = ("_Z", "_R", "?")
_BATCH = 2000
_LONGEST = 16384  # LLVM's demangler recurses as deep as a name nests
_SAFE_LENGTH = 160
_SUBSTITUTION = re.compile(r"S([0-9A-Z]{1,3})_")
_MOST_DOUBLINGS = 14
_MOST_OUTPUT = 1 << 16


def demangle_all(names: list[str], short: bool, keep_hashes: bool = True) -> list[str]:
    """A name that isn't mangled, or can't be demangled, stays as it is. Symbol versions go."""
    found = [name.partition("@")[0] or name if "@" in name and name[0] != "?" else name for name in names]
    mangled = [index for index, name in enumerate(found) if name.startswith(_MANGLED)]
    for at in range(0, len(mangled), _BATCH):
        _demangle_batch(found, mangled[at : at + _BATCH], short, keep_hashes and not short)
    return found


def _demangle_batch(names: list[str], indexes: list[int], short: bool, keep_hashes: bool) -> None:
    import pycxxfilt

    from trimtab.size.names import rust, shorten

    readers = {"Z": pycxxfilt.itanium_demangle, "R": pycxxfilt.rust_demangle}
    cpp = []
    for index in indexes:
        name = names[index]
        read = pycxxfilt.msvc_demangle if name[0] == "?" else readers[name[1]]
        try:
            if not name.isprintable() or (len(name) > _SAFE_LENGTH and _would_explode(name, read)):
                continue
            full = read(name) or name
        except ValueError:
            continue
        if name[:2] == "_R" or (
            "17h" in name and (full := rust.from_legacy(full, keep_hashes) or full) != read(name)
        ):
            names[index] = rust.shorten(full) if short else full
        elif full.isprintable():
            names[index] = full
            cpp.append(index)
    if short and cpp:
        for index, name in zip(cpp, shorten.shorten_all([names[each] for each in cpp]), strict=True):
            names[index] = name


def _would_explode(name: str, read: Callable[[str], str | None]) -> bool:
    """Each reference back to an earlier part can double a name, so 400 bytes can demangle to terabytes.

    So let the references in a few at a time, with the rest pointed at the first part, and watch the size.
    """
    if len(name) > _LONGEST:
        return True
    references = _SUBSTITUTION.findall(name)
    if len(references) <= _MOST_DOUBLINGS:
        return False
    counts, doublings = Counter(int(each, 36) for each in references), 0.0
    for number in sorted(counts):
        doublings += log2(1 + counts[number])
        if doublings > _MOST_DOUBLINGS:
            if len(read(_cut_references(name, number)) or "") > _MOST_OUTPUT:
                return True
            doublings = log2(1 + counts[number])
    return False


def _cut_references(name: str, first: int) -> str:
    """Lengths are kept, since what looks like a reference may lie within an identifier."""
    return _SUBSTITUTION.sub(
        lambda each: each[0] if int(each[1], 36) < first else f"S{'0' * len(each[1])}_", name
    )
