"""Cuts demangled C++ names down to 'ns::Class<>::method()', many at a time."""

import re

import numpy as np

from trimtab.size.core.arrays import widths

# What must not count as a bracket or as the space after a return type is hidden as a control character.
_PLAIN, _HIDDEN = "<>() ", "\1\2\3\4\5"
_HIDE, _SHOW = str.maketrans(_PLAIN, _HIDDEN), str.maketrans(_HIDDEN, _PLAIN)
_ANONYMOUS = "(anonymous namespace)"
_OPERATOR = re.compile(r"operator(?<!\woperator)(?:\(\)|->|<=>|<<=?(?=[(<])|<=?|>>?=?)")
_EXPRESSION = re.compile(r"->| (?:<<?|>>?|<=>?|>=|<<=|>>=) ")
_SPACED = re.compile(r"""operator(?<!\woperator)(?: |"" )[^(\n]*|`[^'\n]*'""")
_QUALIFIER = re.compile(r"\(\)(?: (?:const|volatile|restrict|&&?|__ptr64|noexcept))+")
_SPECIAL = re.compile(
    r"(?:[a-z -]+ (?:for|to)|VTT for) (?=.)|"  # such as 'vtable for' and 'non-virtual thunk to'
)
_STEP = np.zeros(256, np.int64)
_STEP[list(b"<(")], _STEP[list(b">)")] = 1, -1


def shorten_all(names: list[str]) -> list[str]:
    """No name may hold a control character."""
    text = "\n".join([*names, ""]).replace(_ANONYMOUS, _ANONYMOUS.translate(_HIDE))
    lines, unbalanced = _empty_brackets(_OPERATOR.sub(_hide, text))
    if unbalanced:  # a template argument holds an expression
        retried = "\n".join([*(names[each] for each in unbalanced), ""]).replace(
            _ANONYMOUS, _ANONYMOUS.translate(_HIDE)
        )
        again, failed = _empty_brackets(_EXPRESSION.sub(_hide, _OPERATOR.sub(_hide, retried)))
        for each in failed:
            again[each] = ""
        for each, line in zip(unbalanced, again, strict=True):
            lines[each] = line
    short = "\n".join(_without_type(line) if " " in line else line for line in lines).translate(_SHOW)
    # A function that returns a pointer to a function has its name within the brackets.
    return [
        name if not line or line[:2] == "()" else line
        for line, name in zip(short.split("\n"), names, strict=False)
    ]


def _hide(found: re.Match[str]) -> str:
    return found[0].translate(_HIDE)


def _empty_brackets(text: str) -> tuple[list[str], list[int]]:
    """The lines with nothing left inside their outermost brackets, and those whose brackets don't pair."""
    data = np.frombuffer(text.encode(), np.uint8)
    at = np.flatnonzero((data | 1 == ord(")")) | (data | 2 == ord(">")) | (data == ord("\n")))
    step = _STEP[data[at]]
    depth, ends = np.cumsum(step), np.flatnonzero(step == 0)
    line = np.cumsum(step == 0) - (step == 0)
    depth -= np.concatenate([[0], depth[ends]])[line]
    bad = depth[ends] != 0
    bad[line[depth < 0]] = True
    outermost = ~bad[line] & (((step == 1) & (depth == 1)) | ((step == -1) & (depth == 0)))
    edges = np.concatenate([[0], at[outermost] + (step[outermost] == 1)])
    kept = data[np.repeat(np.arange(len(edges)) % 2 == 0, widths(edges, len(data)))]
    short = _SPACED.sub(_hide, _QUALIFIER.sub("()", kept.tobytes().decode()))
    return short.split("\n")[:-1], np.flatnonzero(bad).tolist()


def _without_type(line: str) -> str:
    line = line.removesuffix(" ()").partition(" requires ")[0]  # the first is a suffix such as (.cold)
    prefix = special[0] if (special := _SPECIAL.match(line)) else ""
    if prefix.startswith("typeinfo"):  # of a type, which may well hold a space
        return line
    return prefix + line.rpartition(" ")[2].lstrip("*&")
