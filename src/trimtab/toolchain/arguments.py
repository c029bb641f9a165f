"""Reads the command lines of GCC, Clang, clang-cl and rustc, in which the last of two contrary flags wins."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

# Flags that contradict each other, though they are not spelled alike.
_SETTINGS = {
    "optimisation": r"-O.*|/O[12dstx]|-Copt-level=.*",
    "lto": r"-flto(=.*)?|-fno-lto|-Clto(=.*)?",
    "profile-use": r"-f(no-)?profile(-instr)?-use(=.*)?|-Cprofile-use=.*",
    "profile-generate": r"-f(no-)?profile(-instr)?-generate(=.*)?|-Cprofile-generate=.*",
    "linker": r"-fuse-ld=.*",
    "gc": r"-Wl,--?(no-)?gc-sections",
    "icf": r"-Wl,--?icf=.*",
    "stack protector": r"-f(no-)?stack-protector(-\w+)?",
    "position independence": r"-f(no-)?(pic|PIC|pie|PIE)",
    "pie": r"-(no-)?pie",
    "debug level": r"-g[0-3]",
    "standard": r"--?std=.*|/std:.*",
    "linker level": r"-Wl,-O\d",
    "binding": r"-Wl,-z (now|lazy)",
    "dynamic exports": r"-Wl,(-E|--?(no-)?export-dynamic)",
    "symbolic": r"-Wl,-B(no-)?symbolic.*",
}
# Otherwise a flag's name is its setting: -fx, -fno-x and -fx=y share one.
_NAMED = re.compile(
    r"(-[fm]|-C|-W(?=[\w-]+$))(?:no-)?([\w+.-]+)(?:=.*)?|(/G)([wy])-?|(-Wl,-z )(?:no)?([\w-]+)(?:=.*)?"
    r"|(-Wl,--)(?:no-)?(hash-style|build-id|sort-section|pack-dyn-relocs|relax|eh-frame-hdr|rosegment)(?:=.*)?"
)
# Each of these adds to the earlier ones of its name.
_CUMULATIVE = re.compile(
    r"-f(no-)?(sanitize|.*prefix-map|.*plugin|module-|profile-list|xray-|opt-info|dump-|instrument-|.*able-)"
    r"|-C(llvm-args|link-arg|target-feature|metadata|passes|remark)|-m(llvm|attr)"
)
_TAKES_VALUE = {"-mllvm", "-Xclang", "-Xassembler", "-Xpreprocessor", "--param", "-Wl,-mllvm", "-Wl,-z"}
_RUST_SWITCH = {"true": "on", "yes": "on", "y": "on", "false": "off", "no": "off", "n": "off"}
_SAME_EFFECT = {"-Clto": "-Clto=fat", "-Clto=on": "-Clto=fat", "-flto=full": "-flto"}
_GOES_FURTHER = {"-Os": "-Oz", "-Wl,--icf=safe": "-Wl,--icf=all"}
# Cargo leaves these out where they are rustc's default.
_MAY_BE_IMPLIED = re.compile(r"-C(debug-assertions|overflow-checks|panic=unwind|strip=none|debuginfo=0)")


def settings(arguments: Iterable[str]) -> dict[str, str]:
    """The flag that decides each setting. One that nothing can contradict is its own key."""
    return {_setting(flag): flag for flag in _normalised(arguments)}


def overridden(wanted: Sequence[str], actual: Iterable[str]) -> dict[str, str | None]:
    """The wanted flags that don't hold on a command line, each with the flag that won, if any did."""
    found = settings(actual)
    return {
        flag: found.get(name)
        for name, flag in settings(wanted).items()
        if not (agrees(flag, found[name]) if name in found else _MAY_BE_IMPLIED.match(flag) or flag[0] == "@")
    }


def agrees(wanted: str, found: str) -> bool:
    return _effect(found) in (_effect(wanted), _GOES_FURTHER.get(wanted))


@lru_cache(maxsize=1 << 16)  # a large project's commands repeat the same few flags
def _setting(flag: str) -> str:
    if macro := re.match(r"-[DU](\w+)", flag):
        return f"macro {macro[1]}"
    if name := next((name for name, pattern in _SETTINGS.items() if re.fullmatch(pattern, flag)), None):
        return name
    named = None if _CUMULATIVE.match(flag) else _NAMED.fullmatch(flag)
    return "".join(filter(None, named.groups())) if named else flag


def _effect(flag: str) -> str:
    name, _, value = flag.partition("=")
    flag = f"{name}={_RUST_SWITCH[value]}" if flag.startswith("-C") and value in _RUST_SWITCH else flag
    return _SAME_EFFECT.get(flag) or re.sub(r"^-flto=(auto|jobserver|\d+)$", "-flto", flag)


def _normalised(arguments: Iterable[str]) -> Iterator[str]:
    """One spelling for each flag, with its value."""
    words = _split(arguments)
    for word in words:
        yield f"{word} {next(words, '').removeprefix('-Wl,')}" if word in _TAKES_VALUE else word


def _split(arguments: Iterable[str]) -> Iterator[str]:
    words = iter(arguments)
    for word in words:
        word += next(words, "") if word in ("-D", "-U", "-C") else ""
        word = (
            word.replace("-C ", "-C", word.startswith("-C "))
            .removeprefix("-Clink-arg=")
            .removeprefix("/clang:")
        )
        if word in ("-Xlinker", "-z"):
            word = f"-Wl,{'-z,' * (word == '-z')}{next(words, '')}"
        yield from [f"-Wl,{part}" for part in word.split(",")[1:]] if word.startswith("-Wl,") else [word]


def chosen_linker(link_arguments: Iterable[str]) -> str | None:
    return settings(link_arguments).get("linker", "").removeprefix("-fuse-ld=") or None


def links_with_lto(link_arguments: Iterable[str]) -> bool:
    return settings(link_arguments).get("lto", "").startswith("-flto")


def optimisation_flag(arguments: Iterable[str]) -> str | None:
    return settings(arguments).get("optimisation")


def strips_symbols(link_arguments: Iterable[str]) -> bool:
    return not {"-s", "-Wl,-s", "-Wl,--strip-all"}.isdisjoint(_normalised(link_arguments))


def linker_words(link_arguments: Iterable[str]) -> list[str]:
    """Each word as the linker gets it, however the driver was told to pass it on."""
    return [word.removeprefix("-Wl,") for word in _split(link_arguments)]
