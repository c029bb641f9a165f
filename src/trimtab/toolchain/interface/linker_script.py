"""What a link's scripts say about sections. It reads as much of GNU ld's language as that takes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from trimtab.toolchain.arguments import linker_words

# What compilers, linkers and C libraries make by themselves.
STANDARD_SECTION = re.compile(
    r"\.(text|l?rodata|rdata|l?data|l?bss|s(ro)?data|sbss|tdata|tbss|init|fini|preinit|ctors|dtors|jcr|interp|dyn|hash"
    r"|gnu|rel|got|plt|igot|iplt|eh_|sframe|gcc_exc|tm_clone|note|debug|stapsdt|probes|llvm|bolt|ARM|MIPS|riscv"
    r"|glue_7|vfp11|v4_bx|toc|opd|branch_lt|copyrel|rustc|GCC).*|__libc_.*|vtable|COMMON|\*"
)

_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_INCLUDE = re.compile(r'\bINCLUDE\s+"?([^\s";]+)"?')
_OUTPUT = re.compile(
    r"(?:(?<![\w.])\.\s*=(?P<dot>[^;{}]*);\s*(?:[\w$]+\s*=[^;{}]*;\s*)*)?"
    r'(?<![^\s;{}])"?(?P<name>[\w.$-]+)"?(?P<address>[^:;{}=>\n]*):[^:;{}]*\{(?P<body>[^{}]*)\}'
    r"(?:\s*>\s*(?P<region>\w+))?"
)
_TYPE = re.compile(r"\(\s*(NOLOAD|READONLY|COPY|INFO|DSECT|OVERLAY)\s*\)")
_CONSTANT = re.compile(r"(?:(?:ORIGIN|LENGTH)\s*\(\s*\w+\s*\)|\b(?:0x[\da-fA-F]++|\d++)[KM]?|[-+*/()\s])++")
_STATEMENT = re.compile(
    r"(?P<symbol>[\w$]+)\s*=\s*(?:ABSOLUTE\s*\(\s*)?\.[\s)]*;|(?:\*|\.o\b)\s*\((?P<inputs>[^;\n)]*)"
)
_SORTING = re.compile(r"(SORT\w*|EXCLUDE_FILE)\s*\(")
_START = re.compile(r"--section-start=([^=]+)=.*|-T(text|data|bss)(=.*)?")
_MOST_FILES = 100


@dataclass
class LinkerScript:
    exposes_constructors: bool = False  # it has no KEEP for them, so GNU ld's --gc-sections drops them
    is_for_firmware: bool = False  # whose script may come unseen, with a specs file
    unread: list[str] = field(default_factory=list)
    named: set[str] = field(default_factory=set)  # output sections with none of the standard inputs
    general: set[str] = field(default_factory=set)  # the other output sections
    kept: set[str] = field(default_factory=set)  # those with a KEEP
    fixed: set[str] = field(default_factory=set)  # those whose address doesn't depend on any size
    headed: set[str] = field(default_factory=set)  # those that start with a named input, as a vector table is
    tables: dict[str, str] = field(default_factory=dict)  # the symbols at the start and end of named inputs

    def is_named(self, section: str) -> bool:
        return section not in self.general and (
            section in self.named or not STANDARD_SECTION.fullmatch(section)
        )

    def starts_by_name(self, section: str) -> bool:
        return section in self.headed or self.is_named(section)


def read_scripts(link_arguments: Sequence[str], folders: Sequence[Path]) -> LinkerScript:
    """`folders` are where the link may have run."""
    words, script, regions = linker_words(link_arguments), LinkerScript(), set()
    searched = [*folders, *(folder / each for each in _values(words, "-L") for folder in folders)]
    seen: list[str] = []

    def text_of(name: str) -> str:
        path = next((each / name for each in searched if (each / name).is_file()), None)
        seen.append(name)
        if path is None or len(seen) > _MOST_FILES:
            script.unread.append(name)
            return ""
        searched.append(path.parent)
        text = _COMMENT.sub(" ", path.read_text(errors="replace"))
        return _INCLUDE.sub(lambda found: text_of(found[1]), text)

    script.fixed = {found[1] or f".{found[2]}" for found in map(_START.fullmatch, words) if found}
    text = "\n".join(map(text_of, script_names(link_arguments)))
    script.exposes_constructors = bool(text) and not re.search(r"KEEP[^\n;]*\.(init_array|ctors)", text)
    for found in _OUTPUT.finditer(text):
        name, address = found["name"], _TYPE.sub("", found["address"]).strip() or found["dot"]
        starts_region = found["region"] and found["region"] not in regions
        if _CONSTANT.fullmatch(address) if address else starts_region:
            script.fixed.add(name)
        regions.add(found["region"])
        _read_body(script, name, _SORTING.sub("", found["body"]))
    return script


def script_names(link_arguments: Sequence[str]) -> list[str]:
    words = linker_words(link_arguments)
    names = [*_values(words, "-T"), *_values(words, "--script")]
    return [each for each in names if not re.fullmatch(r"(text|data|bss|\w+-segment)(=.*)?", each)]


def _values(words: Sequence[str], option: str) -> Iterator[str]:
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if word.startswith(option):
            yield word.removeprefix(option).removeprefix("=") or following


def _read_body(script: LinkerScript, name: str, body: str) -> None:
    are_named: list[bool] = []
    tables: dict[str, str] = {}
    start, since = None, 0
    for found in _STATEMENT.finditer(body):
        if not found["symbol"]:
            are_named += [not STANDARD_SECTION.fullmatch(each) for each in found["inputs"].split()]
            continue
        if start and are_named[since:] and all(are_named[since:]):
            tables[start] = found["symbol"]
        start, since = found["symbol"], len(are_named)
    is_named, is_kept = bool(are_named) and all(are_named), "KEEP" in body
    (script.named if is_named else script.general).add(name)
    script.tables |= {} if is_named else tables  # there, the section stands for them
    if is_kept:
        script.kept |= {name, *tables}
    if are_named[:1] == [True] and (is_kept or not is_named):
        script.headed.add(name)
