"""Reads JSON with the comments and spare commas that IREE allows (JSON5), and edits it where it stands."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from trimtab.base.config import limits

_SPACE = re.compile(r"(?:\s+|//[^\r\n]*|/\*.*?\*/)*+", re.DOTALL)
_STRING = re.compile(r""""(?:[^"\\\r\n]|\\.)*+"|'(?:[^'\\\r\n]|\\.)*+'""")
_KEY = re.compile(r"[^\W\d][\w$]*")
_SCALAR = re.compile(
    r"(?:true|false|null|[+-]?(?:Infinity|NaN|0[xX][0-9a-fA-F]+|(?:\d++\.?\d*|\.\d+)(?:[eE][+-]?\d+)?))(?!\w)"
)
_REST_OF_LINE = re.compile(r"[ \t]*(?:/\*[^\r\n]*?\*/[ \t]*)*+(?://[^\r\n]*)?(?=\r?\n)")
_CLOSERS = {"[": "]", "{": "}"}


class JsonError(ValueError):
    def __init__(self, problem: str, text: str, at: int) -> None:
        super().__init__(problem)
        self.line = text.count("\n", 0, at) + 1


@dataclass
class Node:
    opener: str  # "[", "{", '"' for text, or "" for any other value
    start: int  # of its key, if it has one
    value_start: int
    end: int = 0
    key: str | None = None
    text: str = ""
    children: list["Node"] = field(default_factory=list)
    comma: int | None = None  # where the comma after it stands


def parse(text: str) -> Node:
    root = _value(text, _skip(text, 0), 0, count(1))
    if (rest := _skip(text, root.end)) < len(text):
        raise JsonError("there is more after the last bracket", text, rest)
    return root


def _skip(text: str, at: int) -> int:
    found = _SPACE.match(text, at)
    return found.end() if found else at


def _unexpected(wanted: str, text: str, at: int) -> JsonError:
    if at >= len(text):
        return JsonError(f"the file ends where {wanted} should follow", text, len(text.rstrip()))
    return JsonError(f"expected {wanted}, but found {text[at : at + 30].splitlines()[0]}", text, at)


def _string(text: str, found: re.Match[str]) -> str:
    inner = re.sub(r'\\.|"', lambda each: {"\\'": "'", '"': '\\"'}.get(each[0], each[0]), found[0][1:-1])
    try:
        value: str = json.loads(f'"{inner}"', strict=False)
        value.encode()
    except ValueError:
        raise JsonError(f"{found[0][:80]} holds a bad escape", text, found.start()) from None
    return value


def _value(text: str, at: int, depth: int, seen: Iterator[int]) -> Node:
    if next(seen) > limits.EXPECTATIONS_VALUES:
        raise JsonError(f"it holds over {limits.EXPECTATIONS_VALUES:,} values", text, at)
    if found := _STRING.match(text, at):
        return Node('"', at, at, found.end(), text=_string(text, found))
    if found := _SCALAR.match(text, at):
        return Node("", at, at, found.end())
    closer = _CLOSERS.get(text[at : at + 1])
    if not closer:
        raise _unexpected("a value", text, at)
    if depth >= limits.DEPTH:
        raise JsonError(f"it is nested too deeply: over {limits.DEPTH} levels", text, at)
    node = Node(text[at], at, at)
    at = _skip(text, at + 1)
    while not text.startswith(closer, at):
        child = (_member if closer == "}" else _value)(text, at, depth + 1, seen)
        node.children.append(child)
        at = _skip(text, child.end)
        if text.startswith(",", at):
            child.comma, at = at, _skip(text, at + 1)
        elif not text.startswith(closer, at):
            raise _unexpected(f"',' or '{closer}'", text, at)
    node.end = at + 1
    return node


def _member(text: str, at: int, depth: int, seen: Iterator[int]) -> Node:
    quoted = _STRING.match(text, at)
    key = quoted or _KEY.match(text, at)
    if not key:
        raise _unexpected("a key or '}'", text, at)
    colon = _skip(text, key.end())
    if not text.startswith(":", colon):
        raise _unexpected("':'", text, colon)
    node = _value(text, _skip(text, colon + 1), depth, seen)
    node.start, node.key = at, _string(text, quoted) if quoted else key[0]
    return node


def indent_of(text: str, at: int) -> str | None:
    """The white space before `at`, or None if something else is on its line before it."""
    start = at
    while start and text[start - 1] != "\n" and text[start - 1].isspace():
        start -= 1
    return None if start and text[start - 1] != "\n" else text[start:at]


def newline_of(text: str) -> str:
    return "\r\n" if text[: text.find("\n")].endswith("\r") else "\n"


class Splice(NamedTuple):
    start: int
    end: int
    text: str = ""


def spliced(text: str, splices: Iterable[Splice]) -> str:
    """All in one pass, so the places of one parse serve any number of edits."""
    parts, at = [], 0
    for each in sorted(splices):
        parts += [text[at : each.start], each.text]
        at = max(at, each.end)
    return "".join(parts) + text[at:]


def insertion(text: str, parent: Node, index: int, items: Sequence[str], first_indent: str | None) -> Splice:
    """Lays new children out as their siblings are. Where there are none, in lines if `first_indent`."""
    newline, children, inline = newline_of(text), parent.children, ", ".join(items)

    def lines(indent: str) -> str:
        return indent + f",{newline}{indent}".join(items)

    if not children:
        close = parent.end - 1
        if (outer := indent_of(text, close)) is not None:
            return Splice(
                close - len(outer), close - len(outer), lines(first_indent or outer + "  ") + newline
            )
        outer = indent_of(text, parent.start) or ""
        return Splice(
            close, close, f"{newline}{lines(first_indent)}{newline}{outer}" if first_indent else inline
        )
    if index == 0:
        indent, at = indent_of(text, children[0].start), children[0].start
        rest = _REST_OF_LINE.match(text, parent.value_start + 1)
        if indent is not None and rest:  # above a comment, which belongs to the child below it
            return Splice(rest.end(), rest.end(), f"{newline}{lines(indent)},")
        return Splice(at, at, f"{inline}, ")
    before = children[index - 1]
    at = before.end if before.comma is None else before.comma + 1
    needed, following = (",", "") if before.comma is None else ("", ",")
    indent, rest = indent_of(text, before.start), _REST_OF_LINE.match(text, at)
    if indent is not None and rest:
        return Splice(at, rest.end(), f"{needed}{rest[0]}{newline}{lines(indent)}{following}")
    return Splice(at, at, f"{needed} {inline}{following}")


def removal(text: str, parent: Node, names: Collection[str]) -> Splice:
    """Takes texts out of a list, each with its line and that line's comment if it has the line to itself."""
    cuts, kept = list[Splice](), None
    for child in parent.children:
        if child.text not in names:
            kept = child
            continue
        start, end = child.start, child.end if child.comma is None else child.comma + 1
        indent, rest = indent_of(text, start), _REST_OF_LINE.match(text, end)
        if indent is not None and rest:
            start, end = start - len(indent), text.index("\n", rest.end()) + 1
        elif kept and indent is None:
            while text[start - 1] == " ":
                start -= 1
        else:
            while text[end] == " ":
                end += 1
        cuts.append(Splice(start, end))
        if kept and kept.comma and child.comma is None:  # plain JSON allows no comma after the last child
            cuts.append(Splice(kept.comma, kept.comma + 1))
    first, last = parent.value_start + 1, parent.end - 1
    inner = spliced(text[:last], cuts)[first:]
    return Splice(first, last, inner if inner.strip() or not cuts else "")
