"""Reads JSON with the comments and spare commas that IREE allows (JSON5), and edits it where it stands."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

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
    before = text[text.rfind("\n", 0, at) + 1 : at]
    return None if before.strip() else before


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def insert(text: str, parent: Node, index: int, item: str, first_indent: str | None) -> str:
    """Adds a child as its siblings are laid out. An only child gets a line of its own if `first_indent`."""
    newline, children = newline_of(text), parent.children
    if not children:
        close = parent.end - 1
        if (outer := indent_of(text, close)) is not None:
            at = close - len(outer)
            return f"{text[:at]}{first_indent or outer + '  '}{item}{newline}{text[at:]}"
        if first_indent:
            outer = indent_of(text, parent.start) or ""
            item = f"{newline}{first_indent}{item}{newline}{outer}"
        return text[:close] + item + text[close:]
    if index == 0:
        indent, at = indent_of(text, children[0].start), children[0].start
        rest = _REST_OF_LINE.match(text, parent.value_start + 1)
        if indent is not None and rest:  # above a comment, which belongs to the child below it
            return f"{text[: rest.end()]}{newline}{indent}{item},{text[rest.end() :]}"
        return f"{text[:at]}{item}, {text[at:]}"
    before = children[index - 1]
    at = before.end if before.comma is None else before.comma + 1
    needed, following = (",", "") if before.comma is None else ("", ",")
    indent, rest = indent_of(text, before.start), _REST_OF_LINE.match(text, at)
    if indent is not None and rest:
        return f"{text[:at]}{needed}{rest[0]}{newline}{indent}{item}{following}{text[rest.end() :]}"
    return f"{text[:at]}{needed} {item}{following}{text[at:]}"


def remove(text: str, parent: Node, index: int) -> str:
    """Takes out a child, with its line and that line's comment if it has the line to itself."""
    child = parent.children[index]
    start, end = child.start, child.end if child.comma is None else child.comma + 1
    indent, rest = indent_of(text, start), _REST_OF_LINE.match(text, end)
    if indent is not None and rest:
        start, end = start - len(indent), text.index("\n", rest.end()) + 1
    elif index and indent is None:
        start = len(text[:start].rstrip(" "))
    else:
        end = len(text) - len(text[end:].lstrip(" "))
    before, after = text[:start], text[end:]
    if index and child.comma is None:  # plain JSON allows no comma after the last child
        comma = parent.children[index - 1].comma or 0
        before = before[:comma] + before[comma + 1 :]
    if not before[parent.value_start + 1 :].strip() and after.lstrip().startswith("]"):
        return before.rstrip() + after.lstrip()
    return before + after
