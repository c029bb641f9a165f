"""IREE's expectations file: the tests to skip, and those that are known to fail."""

import bisect
import json
import os
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from trimtab.base.config import limits
from trimtab.base.config.text import decode_file, encode_like, read_bytes
from trimtab.base.errors import InputError
from trimtab.base.model.triage import Edit
from trimtab.base.store.files import replacing
from trimtab.measure.tests import json_text
from trimtab.measure.tests.json_text import JsonError, Node

SKIP_BUILD, SKIP_RUN = "skip_compile_tests", "skip_run_tests"
FAILS_BUILD, FAILS_RUN = "expected_compile_failures", "expected_run_failures"
LISTS = (SKIP_BUILD, SKIP_RUN, FAILS_BUILD, FAILS_RUN)

_LONG_NAME = 40


@dataclass(frozen=True)
class Expectations:
    path: Path | None
    lists: dict[str, frozenset[str]]

    def __getitem__(self, key: str) -> frozenset[str]:
        return self.lists.get(key, frozenset())

    @property
    def skipped(self) -> frozenset[str]:
        return self[SKIP_BUILD] | self[SKIP_RUN]

    @property
    def failing(self) -> frozenset[str]:
        return self[FAILS_BUILD] | self[FAILS_RUN]


def read_expectations(path: Path | None) -> Expectations:
    """A file that doesn't exist yet expects nothing."""
    if not (path and path.exists()):
        return Expectations(path, {})
    lists = _lists(path, decode_file(_read(path), path))[1]
    return Expectations(path, {key: frozenset(_names(node)) for key, node in lists.items()})


def write_expectations(path: Path, edits: Iterable[Edit], config_name: str) -> None:
    """Reads the file again, since it may have been edited while the tests ran."""
    path = path.resolve()  # a link stays a link
    exists = path.exists()
    blank = json.dumps({"config_name": config_name, **{key: [] for key in LISTS}}, indent=2) + "\n"
    saved = _read(path) if exists else blank.encode()
    before = decode_file(saved, path)
    text = _edited(path, before, list(edits), spread=not exists)
    if exists and text == before:
        return
    _lists(path, text)
    with replacing(path) as partial:
        with partial.open("wb") as file:
            file.write(encode_like(saved, text))
            file.flush()
            os.fsync(file.fileno())
        if exists:
            shutil.copymode(path, partial)


def _read(path: Path) -> bytes:
    try:
        return read_bytes(path, limits.EXPECTATIONS_BYTES)
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.", "Correct 'expectations'.") from None


def _lists(path: Path, text: str) -> tuple[Node, dict[str, Node]]:
    lists: dict[str, Node] = {}
    try:
        root = json_text.parse(text)
        if root.opener != "{":
            raise JsonError(f"expected an object with keys such as {FAILS_RUN}", text, root.start)
        for node in root.children:
            if node.key is None or node.key not in LISTS:
                continue
            if node.key in lists:
                raise JsonError(f"'{node.key}' stands twice", text, node.start)
            odd = [each for each in node.children if each.opener != '"'] if node.opener == "[" else [node]
            if odd:
                raise JsonError(f"'{node.key}' must be a list of test names in quotes", text, odd[0].start)
            lists[node.key] = node
    except JsonError as error:
        raise InputError(
            f"{path}, line {error.line}: {error}.", "Correct that line. The file was left untouched."
        ) from None
    return root, lists


def _names(node: Node) -> list[str]:
    return [each.text for each in node.children]


def _edited(path: Path, text: str, edits: Sequence[Edit], *, spread: bool) -> str:
    def names(action: str, key: str) -> list[str]:
        return [*dict.fromkeys(each.name for each in edits if (each.action, each.list) == (action, key))]

    root, lists = _lists(path, text)
    splices = [json_text.removal(text, node, {*names("remove", key)}) for key, node in lists.items()]
    if absent := [f'"{key}": []' for key in LISTS if key not in lists and names("add", key)]:
        splices.append(json_text.insertion(text, root, len(root.children), absent, "  "))
    root, lists = _lists(path, text := json_text.spliced(text, splices))
    # The first name gets a line of its own if that is the file's habit, or if it is long.
    spread = spread or any(
        "\n" in text[each.start : each.end] for each in root.children if each.opener == "["
    )
    additions = (_additions(text, node, names("add", key), spread=spread) for key, node in lists.items())
    return json_text.spliced(text, chain.from_iterable(additions))


def _additions(text: str, node: Node, wanted: list[str], *, spread: bool) -> Iterator[json_text.Splice]:
    names = _names(node)
    known, is_sorted, places = set(names), names == sorted(names), defaultdict(list)
    for name in (each for each in (sorted(wanted) if is_sorted else wanted) if each not in known):
        index = bisect.bisect(names, name) if is_sorted else len(names)
        places[index].append(json.dumps(name, ensure_ascii=False))
    indent = json_text.indent_of(text, node.start)
    for index, items in places.items():
        in_lines = spread or max(map(len, items)) > _LONG_NAME
        yield json_text.insertion(text, node, index, items, 2 * indent if in_lines and indent else None)
