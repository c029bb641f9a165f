"""The macros that a compile starts with, such as __AVX2__ and __OPTIMIZE_SIZE__, and who tests them."""

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from trimtab.base.process.query import query
from trimtab.toolchain.arguments import settings

Macros = Mapping[str, str | None]  # None for one that is not defined

_DEFINING = re.compile(r"-[DUO].*|(?!-mllvm)-[fm]\S+|--?(std|target)=.*|-pthread|-ansi")
# The compiler's own headers and the C library's choose only how to inline by these macros.
_STANDARD_HEADER = re.compile(
    r".*/(c\+\+|lib/gcc|lib/clang|bits|sys|netinet)/.*"
    r"|.*/include/(assert|ctype|dirent|features|libintl|math|strings?)\.h"
)
_LARGEST_SOURCE = 16 << 20


def defining_flags(arguments: Iterable[str]) -> tuple[str, ...]:
    return tuple(flag for flag in settings(arguments).values() if _DEFINING.fullmatch(flag))


@cache
def predefined(compiler: tuple[str, ...], flags: tuple[str, ...]) -> Macros | None:
    """None if the compiler can't be asked in this way, as clang-cl can't."""
    answer = query([*compiler, *flags, "-w", "-x", "c++", "-dM", "-E", os.devnull], Path.cwd(), {})
    found = re.findall(r"(?m)^#define (\w+) (.*?)\r?$", answer.output.decode(errors="replace"))
    return dict(found) if found and not answer.status else None


def as_flags(macros: Macros) -> list[str]:
    """They overrule what earlier flags defined."""
    words = ([f"-U{name}", *([] if to is None else [f"-D{name}={to}"])] for name, to in macros.items())
    return [word for pair in words for word in pair]


def named_in(files: Iterable[str], names: Collection[str], own: Sequence[str]) -> set[str]:
    """Those of `names` that stand in one of the files. `own` are the project's folders."""
    pattern = re.compile("|".join(sorted(names, key=len, reverse=True)).encode())
    found: set[str] = set()
    for file in files if names else ():
        is_standard = not file.startswith(tuple(own)) and _STANDARD_HEADER.fullmatch(file)
        if not is_standard and os.path.isfile(file) and os.path.getsize(file) <= _LARGEST_SOURCE:
            with open(file, "rb") as opened:
                if b"\0" not in (start := opened.read(1024)):
                    found.update(each.decode() for each in pattern.findall(start + opened.read()))
    return found
