"""Rust's older mangling hides in C++'s, with escapes and a hash. LLVM's demangler does the newer one."""

import re

_LEGACY = re.compile(r"(.*)::(h[0-9a-f]{16})(?: \(\..*\))?")
_ESCAPE = re.compile(r"(?:^|(?<=::))_(?=\$)|\.\.|\$([A-Z]{1,2}|u[0-9a-f]{2,5})\$")
_ESCAPES = {"SP": "@", "BP": "*", "RF": "&", "LT": "<", "GT": ">", "LP": "(", "RP": ")", "C": ","}
_BRACKET = re.compile(r"->|[<>]")


def may_hold_legacy(mangled: str) -> bool:
    return "17h" in mangled and bool(re.search("17h[0-9a-f]{16}E", mangled))


def from_legacy(as_cpp: str, keep_hash: bool) -> str | None:
    """None if the name is really C++'s."""
    if not (found := _LEGACY.fullmatch(as_cpp)):
        return None
    return _ESCAPE.sub(_unescape, found[1]) + (f"::{found[2]}" if keep_hash else "")


def _unescape(escape: re.Match[str]) -> str:
    code = escape[1]
    if not code:
        return "::" if escape[0] == ".." else ""
    if code[0] == "u" and (character := chr(int(code[1:], 16))).isprintable():
        return character
    return _ESCAPES.get(code, escape[0])


def shorten(name: str) -> str:
    """Empties lists of generic arguments, and keeps '<Type as Trait>'."""
    name = name.partition(" (.")[0]
    kept, at, depth = [], 0, 0
    for bracket in _BRACKET.finditer(name):
        start = bracket.start()
        if bracket[0] == "<":
            before = name[start - 1 : start]
            if (
                depth
                or before.isalnum()
                or before == "_"
                or (before == ":" and not name.startswith("<impl", start))
            ):
                depth += 1
                if depth == 1:
                    kept.append(name[at : start + 1])
        elif bracket[0] == ">" and depth:
            depth, at = depth - 1, start
    return name if depth else "".join([*kept, name[at:]])
