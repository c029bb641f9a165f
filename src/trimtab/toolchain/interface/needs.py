"""The libraries that a file needs, and their versions."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from trimtab.toolchain.interface.model import Difference, Interface, doubt, loss
from trimtab.toolchain.interface.read import read_interface

# Wherever a program runs, these are. The version that it needs of them is compared by itself.
_C_LIBRARY = re.compile(
    r"(lib(c|m|mvec|dl|rt|util|pthread)|ld(64|-[\w-]+)?)\.so[.\d]*"
    r"|(kernel32|ntdll|msvcrt|ucrtbase|api-ms-win-[\w-]+)\.dll"
)
_RUNTIME = re.compile(r"lib(gcc_s|stdc\+\+|c\+\+|c\+\+abi|unwind|atomic|gomp|omp|winpthread)[._-].*")
_NUMBERED = re.compile(r"(.*?)_?(\d+(?:[._]\d+)*)")
# No system in use is older. Compilers call memcpy@GLIBC_2.14 and the like at one level and not at another.
_EVERYWHERE = {"GLIBC": (2, 14), "GLIBCXX": (3, 4), "CXXABI": (1, 3), "GCC": (4, 3, 0)}
_IMPLIED_BY = {"GLIBC_ABI_DT_RELR": "GLIBC_2.36"}
_SYSTEM_FOLDERS = ("/lib", "/usr/lib")

Loaded = Callable[[], Mapping[str, Path | None]]  # each library that is loaded, directly or not


def newest_versions(interface: Interface) -> dict[str, tuple[int, ...]]:
    """By family, such as GLIBC."""
    return dict(sorted(_split(version) for _, version in interface.needed_versions))


def compare_needs(old: Interface, new: Interface, before: Loaded, after: Loaded) -> Iterator[Difference]:
    was_static = old.kind == "program" and not old.libraries
    added = [each for each in new.libraries if each not in old.libraries]
    added = [each for each in added if was_static or not (_C_LIBRARY.fullmatch(each) or each in before())]
    yield from loss("now needs {}", added)
    yield from loss("now needs {}", _newer_versions(old, new, added))
    dropped = [each for each in old.libraries if each not in new.libraries]
    for name in (each for each in dropped if not is_part_of_the_system(each)):
        if name not in after():
            yield from _dropped(old, name, before().get(name))


def _split(version: str) -> tuple[str, tuple[int, ...]]:
    found = _NUMBERED.fullmatch(version)
    return (found[1], tuple(map(int, re.split("[._]", found[2])))) if found else (version, ())


def _newer_versions(old: Interface, new: Interface, added: list[str]) -> Iterator[str]:
    known = newest_versions(old)
    for family, floor in _EVERYWHERE.items():
        known[family] = max(floor, known.get(family, ()))
    for (library, version), symbols in new.needed_versions.items():
        family, number = _split(_IMPLIED_BY.get(version, version))
        is_met = (library, version) in old.needed_versions or (family in known and number <= known[family])
        if not is_met and library not in added:
            yield f"{version} (for {min(symbols)})" if symbols else version


def acts_on_loading(library: Interface) -> bool:
    """The start files add one constructor and one destructor."""
    return len(library.constructors) > 2 or any(symbol == "malloc" for symbol, _ in library.exports)


def is_part_of_the_system(name: str) -> bool:
    return bool(_C_LIBRARY.fullmatch(name) or _RUNTIME.fullmatch(name))


def _dropped(old: Interface, name: str, path: Path | None) -> Iterator[Difference]:
    """A linker drops a library that nothing calls, which matters only if loading it does something."""
    if old.is_pe:  # it imports only what it calls, so this one was called
        yield from doubt("no longer loads {}, so its DllMain doesn't run", [name] if path else [])
    elif not (library := path and read_interface(path)):
        yield from doubt("no longer loads {}, which could not be read to see if that matters", [name])
    else:
        offered = {symbol for symbol, _ in library.exports}
        if not acts_on_loading(library):
            return
        if offered.isdisjoint(old.imports):
            yield from loss("no longer loads {}, which was linked for what it does on loading", [name])
        elif not str(path).startswith(_SYSTEM_FOLDERS):
            yield from doubt("no longer calls or loads {}, so its constructors don't run", [name])
