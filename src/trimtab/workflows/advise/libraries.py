"""The shared libraries that a file loads and never uses."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from trimtab.base.model.advice import Saving
from trimtab.toolchain.interface.needs import acts_on_loading, is_part_of_the_system
from trimtab.toolchain.interface.read import read_interface

_ENTRY_BYTES = 16


def needless_libraries(path: Path, loaded: Mapping[str, Path | None]) -> Iterator[Saving]:
    """One that another library counts on, or that does something when it is loaded, is needed."""
    if not (own := read_interface(path)) or own.is_pe:
        return
    others = {name: found for name, each in loaded.items() if each and (found := read_interface(each))}
    copied = {name for name, _ in own.exports}  # a program has its own copy of a library's variable
    needless = []
    for name in own.libraries:
        users = [own, *(each for each in others.values() if name not in each.libraries)]
        if (library := others.get(name)) and (is_part_of_the_system(name) or not acts_on_loading(library)):
            wanted = copied.union(*(each.imports for each in users if each is not library))
            offered = {
                symbol for symbol, _ in library.exports if not symbol.startswith(("_end", "_edata", "__bss"))
            }
            if offered.isdisjoint(wanted) and not name.startswith(("libc.so", "ld")):
                needless.append(name)
    if needless:
        yield Saving(
            kind="needless-library",
            title=f"It loads {', '.join(needless)}, and uses nothing from there",
            names=needless,
            bytes=sum(_ENTRY_BYTES + len(each) + 1 for each in needless),
            cost="A library that it only reaches through dlsym is no longer loaded.",
            fix="Take that off the link line, or put -Wl,--as-needed before the libraries.",
            knobs={"as_needed": True},
        )
