"""Symbol names as their authors wrote them, from C++'s (Itanium and MSVC) and Rust's manglings."""

from collections.abc import Callable

import numpy as np

from trimtab.binary.core.arrays import Array, Ints

Reader = Callable[[str], str | None]

_BATCH = 1000


def demangle_all(names: list[str], short: bool, keep_hashes: bool = True) -> list[str]:
    """A name that isn't mangled, or can't be demangled, stays as it is. Symbol versions go."""
    if not names:
        return []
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
        index = np.flatnonzero(chosen)
        for at in range(0, len(index), _BATCH):
            _demangle_batch(found, index[at : at + _BATCH], kind, short, keep_hashes and not short)
    listed: list[str] = found.tolist()
    return listed


def _demangle_batch(names: Array, index: Ints, kind: str, short: bool, keep_hashes: bool) -> None:
    import pycxxfilt

    from trimtab.binary.names import explosions, rust, shorten

    read = {"msvc": pycxxfilt.msvc_demangle, "rust": pycxxfilt.rust_demangle}.get(
        kind, pycxxfilt.itanium_demangle
    )
    mangled: list[str] = names[index].tolist()
    text = "".join(mangled)
    if np.frombuffer(text.encode(), np.uint8).min() < ord(" "):
        mangled = [name if name.isprintable() else "" for name in mangled]
    for long in np.flatnonzero(np.fromiter(map(len, mangled), np.int64) > explosions.SAFE_LENGTH).tolist():
        if explosions.would_explode(mangled[long], lambda name: _read_all([name], read)[0]):
            mangled[long] = ""
    full = np.array(_read_all(mangled, read), object)
    done = np.flatnonzero(full)
    index, full = index[done], full[done]
    if kind == "rust":
        names[index] = list(map(rust.shorten, full)) if short else full
        return
    if kind == "plain" and rust.may_hold_legacy(text):
        legacy = np.array([rust.from_legacy(name, keep_hashes) for name in full], object)
        done, rest = np.flatnonzero(legacy), np.flatnonzero(~legacy.astype(bool))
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
