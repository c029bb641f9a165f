"""Symbol names as their authors wrote them, from C++'s (Itanium and MSVC) and Rust's manglings."""

import re
from collections import Counter
from collections.abc import Callable
from math import log2

import numpy as np

from trimtab.size.core.arrays import Array, Ints, which

Reader = Callable[[str], str | None]

_BATCH = 1000
_LONGEST = 16384  # LLVM's demangler recurses as deep as a name nests
_SAFE_LENGTH = 160
_SUBSTITUTION = r"S([0-9A-Z]{1,3})_"
_MOST_DOUBLINGS = 16
_MOST_OUTPUT = 1 << 16


def demangle_all(names: list[str], short: bool, keep_hashes: bool = True) -> list[str]:
    """A name that isn't mangled, or can't be demangled, stays as it is. Symbol versions go."""
    found = np.array(names, object)
    # Python spends more time asking what each name is than LLVM does demangling it, so NumPy sorts them.
    letters = np.array(names, "U3").view(np.uint32).reshape(-1, 3)
    is_msvc, is_itanium = letters[:, 0] == ord("?"), (letters[:, 0] == ord("_")) & (letters[:, 1] == ord("Z"))
    is_rust = (letters[:, 0] == ord("_")) & (letters[:, 1] == ord("R"))
    is_rust &= np.logical_or.reduce([letters[:, 2] == ord(each) for each in "CMXYNI"])  # how a path starts
    is_special = (letters[:, 2] == ord("T")) | (letters[:, 2] == ord("G"))
    versioned = [index for index, name in enumerate(names) if "@" in name and name[0] not in "?@"]
    found[versioned] = [names[index].partition("@")[0] for index in versioned]
    kinds = {
        "msvc": is_msvc,
        "rust": is_rust,
        "special": is_itanium & is_special,
        "plain": is_itanium & ~is_special,
    }
    for kind, chosen in kinds.items():
        index = which(chosen)
        for at in range(0, len(index), _BATCH):
            _demangle_batch(found, index[at : at + _BATCH], kind, short, keep_hashes and not short)
    listed: list[str] = found.tolist()
    return listed


def _demangle_batch(names: Array, index: Ints, kind: str, short: bool, keep_hashes: bool) -> None:
    import pycxxfilt

    from trimtab.size.names import rust, shorten

    read = {"msvc": pycxxfilt.msvc_demangle, "rust": pycxxfilt.rust_demangle}.get(
        kind, pycxxfilt.itanium_demangle
    )
    mangled: list[str] = names[index].tolist()
    text = "".join(mangled)
    if np.frombuffer(text.encode(), np.uint8).min() < ord(" "):
        mangled = [name if name.isprintable() else "" for name in mangled]
    for long in which(np.fromiter(map(len, mangled), np.int64) > _SAFE_LENGTH).tolist():
        if _would_explode(mangled[long], read):
            mangled[long] = ""
    full = np.array(_read_all(mangled, read), object)
    done = which(full)
    index, full = index[done], full[done]
    if kind == "rust":
        names[index] = list(map(rust.shorten, full)) if short else full
        return
    if kind == "plain" and rust.may_hold_legacy(text):
        legacy = np.array([rust.from_legacy(name, keep_hashes) for name in full], object)
        done, rest = which(legacy), which(~legacy.astype(bool))
        names[index[done]] = list(map(rust.shorten, legacy[done])) if short else legacy[done]
        index, full = index[rest], full[rest]
    names[index] = shorten.shorten_all(full.tolist(), kind != "plain") if short and len(full) else full


def _read_all(names: list[str], read: Reader) -> list[str | None]:
    found: list[str | None] = []
    rest = map(read, names)
    while len(found) < len(names):
        try:
            found.extend(rest)
        except ValueError:
            found.append(None)
    return found


def _would_explode(name: str, read: Reader) -> bool:
    """Each reference back to an earlier part can double a name, so 400 bytes can demangle to terabytes.

    So let the references in a few at a time, with the rest pointed at the first part, and watch the size.
    """
    if len(name) > _LONGEST:
        return True
    if (
        name.count("_") <= _MOST_DOUBLINGS
        or len(references := re.findall(_SUBSTITUTION, name)) <= _MOST_DOUBLINGS
    ):
        return False
    counts, doublings = Counter(int(each, 36) for each in references), 0.0
    for number in sorted(counts):
        doublings += log2(1 + counts[number])
        if doublings > _MOST_DOUBLINGS:
            if len(_read_all([_cut_references(name, number)], read)[0] or "") > _MOST_OUTPUT:
                return True
            doublings = log2(1 + counts[number])
    return False


def _cut_references(name: str, first: int) -> str:
    """Lengths are kept, since what looks like a reference may lie within an identifier."""
    return re.sub(
        _SUBSTITUTION, lambda each: each[0] if int(each[1], 36) < first else f"S{'0' * len(each[1])}_", name
    )
