"""Cuts demangled C++ names down to 'ns::Class<>::method()', many at a time."""

import re

import numpy as np

# What must not count as a bracket, or as the space after a return type, is hidden as a control character.
_PLAIN, _HIDDEN = b"<>() ", b"\1\2\3\4\5"
_HIDE, _SHOW = bytes.maketrans(_PLAIN, _HIDDEN), bytes.maketrans(_HIDDEN, _PLAIN)
_ANONYMOUS = b"(anonymous namespace)"
_OPERATOR = re.compile(rb"operator(?<!\woperator)(?:\(\)|->|<=>|<<=?(?=[(<])|<=?|>>?=?)")
_EXPRESSION = re.compile(rb"->| (?:<<?|>>?|<=>?|>=|<<=|>>=) ")
_QUALIFIER = re.compile(rb"\(\) (?:(?:const|volatile|restrict|&&?|__ptr64|noexcept|requires .*)\b ?|&&? ?)+")
_NAMED_OPERATOR = re.compile(rb'operator(?<!\woperator)(?:"")? [^(\n]*')
_QUOTED = re.compile(rb"`[^'\n]*'")
_SPECIAL = re.compile(r"typeinfo .*|(?:[a-z -]+ (?:for|to)|VTT for) ")  # such as 'vtable for '
_STEP = np.zeros(256, np.int8)
_STEP[list(b"<(")], _STEP[list(b">)")] = 1, -1


def shorten_all(names: list[str], special: bool) -> list[str]:
    """No name may hold a control character. `special` names may be vtables, thunks and the like."""
    lines, unbalanced = _without_arguments(names, expressions=False)
    if unbalanced:
        again, failed = _without_arguments([names[each] for each in unbalanced], expressions=True)
        for each in failed:
            again[each] = ""
        for each, line in zip(unbalanced, again, strict=True):
            lines[each] = line
    short = map(_without_type, lines) if special else [line.rpartition(" ")[2] for line in lines]
    lines = "\n".join(short).encode().translate(_SHOW).decode().split("\n")
    # A function that returns a pointer to a function has its name within the brackets.
    return [name if line in ("", "()()") else line for line, name in zip(lines, names, strict=True)]


def _hide(found: re.Match[bytes]) -> bytes:
    return found[0].translate(_HIDE)


def _without_arguments(names: list[str], expressions: bool) -> tuple[list[str], list[int]]:
    text = "\n".join([*names, ""]).encode().replace(_ANONYMOUS, _ANONYMOUS.translate(_HIDE))
    text = _OPERATOR.sub(_hide, text)
    text, unbalanced = _empty_brackets(_EXPRESSION.sub(_hide, text) if expressions else text)
    text = _QUALIFIER.sub(b"()", text.replace(b" ()\n", b"\n"))  # the latter is a suffix such as (.cold)
    text = _QUOTED.sub(_hide, _NAMED_OPERATOR.sub(_hide, text))
    return text.decode().split("\n")[:-1], unbalanced


def _empty_brackets(text: bytes) -> tuple[bytes, list[int]]:
    """The text with nothing inside its outermost brackets, and the lines whose brackets don't pair."""
    data = np.frombuffer(text, np.uint8)
    at = np.flatnonzero((data | 1 == ord(")")) | (data | 2 == ord(">")) | (data == ord("\n")))
    step = _STEP[data[at]]
    depth, ends = np.cumsum(step), np.flatnonzero(step == 0)
    unbalanced = []
    if depth[ends].any() or depth.min() < 0:
        line = np.cumsum(step == 0) - (step == 0)
        depth -= np.concatenate([[0], depth[ends]])[line]
        bad = depth[ends] != 0
        bad[line[depth < 0]] = True
        unbalanced, step = np.flatnonzero(bad).tolist(), np.where(bad[line], 0, step)
    outermost = np.flatnonzero(2 * depth - step == 1)  # an opening to depth 1, or a closing to depth 0
    edges = np.concatenate([[0], at[outermost] + (step[outermost] == 1)])
    kept = np.repeat(np.arange(len(edges)) % 2 == 0, np.diff(edges, append=len(data)))
    return data[kept].tobytes(), unbalanced


def _without_type(line: str) -> str:
    prefix = special[0] if (special := _SPECIAL.match(line)) else ""
    return prefix + line[len(prefix) :].rpartition(" ")[2].lstrip("*&")
