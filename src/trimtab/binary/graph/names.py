"""The names of a graph's nodes, and the nodes that a name stands for."""

import os
import posixpath
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from trimtab.base.errors import InputError, did_you_mean
from trimtab.binary.attribute.source_files import label_source_files
from trimtab.binary.core.arrays import Ints, distinct, expand, find, ints, numbered, take
from trimtab.binary.core.container import HEAD_BYTES, Container
from trimtab.binary.core.image import IMPORTS, Image
from trimtab.binary.core.layers import EVIDENCE_BITS, Layer
from trimtab.binary.core.reading import DAMAGE
from trimtab.binary.formats.detect import find_reader
from trimtab.binary.graph.graph import Graph
from trimtab.binary.measure import explaining_damage, open_input
from trimtab.binary.names.demangle import demangle_all
from trimtab.binary.names.fold import fold_all
from trimtab.binary.names.paths import unit_name, unit_path

_MOST_LISTED = 20
_MOST_COMPARED = 2000  # names, for the nearest
_MEMBER = re.compile(r"(?:(.+)[(:])?([^()]+)\.o(?:bj)?\)?")


class Subject(NamedTuple):
    name: str
    kind: Literal["symbol", "source file", "archive member"]
    nodes: Ints


class NodeNames:
    def __init__(self, graph: Graph) -> None:
        self._graph, bodies = graph, graph.owners.bodies
        named = np.flatnonzero(graph.is_named)
        rows, steps = expand(bodies.aliases[graph.body[named]])
        self.nodes: Ints = named[rows]  # in order, with a node once for each of its names
        self.raw = [
            bodies.names[each]
            for each in bodies.members[bodies.first[graph.body[named]][rows] + steps].tolist()
        ]

    @cached_property
    def short(self) -> list[str]:
        return demangle_all(self.raw, short=True)

    def of(self, nodes: Iterable[int], *, short: bool = True) -> list[str]:
        """Of several names for a node, one that was written by hand is most often the shortest."""
        listed = ints(nodes)
        bounds = zip(
            *(self.nodes.searchsorted(listed, side).tolist() for side in ("left", "right")), strict=True
        )
        return demangle_all([min(self.raw[first:last], key=len) for first, last in bounds], short=short)

    def along(self, way: Sequence[int]) -> list[str]:
        return self.of(each for each in way if self._graph.is_named[each])

    @cached_property
    def sources(self) -> tuple[Ints, list[str]]:
        """Each node's place in a list of labels of source files, or NONE."""
        owners = self._graph.owners
        try:
            sections = owners.image.debug_sections()
        except DAMAGE:
            sections = None
        labels = label_source_files(owners, sections)
        places, names = numbered(labels.names)
        is_file = np.array([not each.startswith("[") for each in labels.names], bool)
        codes = Layer.of(labels.spans()).at(self._graph.start)
        return take(np.where(is_file, places, -1), codes >> EVIDENCE_BITS), names

    def source_of(self, node: int) -> str | None:
        places, labels = self.sources
        return unit_name(labels[places[node]]).removeprefix("./") if places[node] >= 0 else None

    def find(self, asked: str) -> Subject:
        name = asked.strip()
        is_file = (
            re.search(r"/|\.(c|cc|cpp|cxx|m|mm|rs|s|asm|o|obj)\)?$", name, re.IGNORECASE) and "::" not in name
        )
        finders = (
            (self._source_file, self._member, self._symbol) if is_file else (self._symbol, self._source_file)
        )
        if name and (found := next(filter(None, (each(name) for each in finders)), None)):
            return found
        context, symbols = self._graph.image.context, self._graph.owners.symbols
        if is_file:
            known = [unit_name(each).removeprefix("./") for each in self.sources[1] if each[:1] != "["]
            known += [posixpath.basename(each) for each in known]
        else:
            known = [each for each in self.short if not each.startswith("[")]
        causes = "It may be inlined, removed, or in another library."
        if not symbols.complete or (is_file and not known):
            lacking = "debug information" if symbols.complete else "symbols"
            causes = f"The file has no {lacking}. {self._graph.image.advice()}"
        hint = did_you_mean(name, _likeliest(name, known)) if known else ""
        raise InputError(f"{context.name} has nothing named '{asked}'.", f"{hint} {causes}".strip())

    def _symbol(self, name: str) -> Subject | None:
        """By its own spelling, and then by each looser one."""
        if place := re.fullmatch(r"(?:(.*)@)?(0x[0-9a-fA-F]{1,16})|\[function at (0x[0-9a-f]{1,16})\]", name):
            graph = self._graph
            nodes = graph.node_at(graph.image.space.positions(ints([int(place[2] or place[3], 16)])))
            if nodes[0] < 0:
                return None
            return Subject((self.along(nodes.tolist()) or [name])[0], "symbol", nodes)
        if (scoped := re.fullmatch(r"([^:]+\.\w+):([^:].*)", name)) and (
            file := self._source_file(scoped[1])
        ):
            return self._one(
                name, [each for each in self._matches(scoped[2]) if self.nodes[each] in file.nodes]
            )
        return self._one(name, self._matches(name))

    def _matches(self, name: str) -> list[int]:
        if found := [place for place, each in enumerate(self.raw) if each == name]:
            return found
        # Each word of a name stands in its mangled form too, so few need demangling.
        word = max(
            re.findall(r"\w+", re.split(r"[(<]|\boperator\b", name)[0].rpartition("::")[2]) or [""], key=len
        )
        near = [place for place, each in enumerate(self.raw) if word in each] or range(len(self.raw))
        folded = fold_all([self.raw[each] for each in near])
        wanted, short = name.replace(" ", ""), demangle_all(folded, short=True)
        full = demangle_all(folded, short=False, keep_hashes=False)
        bare = [each.replace("<>", "").removesuffix("()") for each in short]
        for is_end, names in product((False, True), (full, short, bare)):
            plain = (each.replace(" ", "") if " " in each else each for each in names)
            ends = (f"::{wanted}",) if is_end else ()
            if found := [
                place
                for place, each in zip(near, plain, strict=True)
                if each == wanted or each.endswith(ends)
            ]:
                return found
        return []

    def _one(self, asked: str, places: list[int]) -> Subject | None:
        """The copies and parts that a compiler makes of a function count as that function."""
        if not places:
            return None
        nodes, raw = distinct(self.nodes[places]), [self.raw[each] for each in places]
        full = demangle_all(fold_all(raw), short=False)
        copies = [
            re.sub(r"\.(lto_priv|llvm|__uniq)\.\d+|\.\d+$(?<!isra\.\d)(?<!prop\.\d)(?<!part\.\d)", "", each)
            for each in raw
        ]
        if len(nodes) == 1 or (len(set(full)) == 1 and len(set(copies)) == len(copies)):
            return Subject(demangle_all(fold_all(raw[:1]), short=True)[0], "symbol", nodes)
        addresses = self._graph.image.space.addresses(self._graph.start[self.nodes[places]]).tolist()
        listed = [
            f"{name}@{address & (1 << 64) - 1:#x}"
            + (f" in {file}" if (file := self.source_of(self.nodes[place])) else "")
            for name, place, address in list(zip(full, places, addresses, strict=True))[:_MOST_LISTED]
        ]
        raise _ambiguous(asked, listed, len(places), "Give its whole name, or FILE:NAME, or its address.")

    def _source_file(self, name: str) -> Subject | None:
        wanted = posixpath.normpath(name.replace("\\", "/"))
        labels = self.sources[1]
        exact = [
            n
            for n, each in enumerate(labels)
            if wanted in (unit_path(each), posixpath.normpath(unit_name(each)))
        ]
        ending = [n for n, each in enumerate(labels) if unit_path(each).endswith(f"/{wanted}")]
        return self._files(
            name, sorted({*exact, *ending}) if "/" not in wanted else exact or ending, "source file"
        )

    def _files(
        self, asked: str, chosen: list[int], kind: Literal["source file", "archive member"]
    ) -> Subject | None:
        places, labels = self.sources
        paths = {unit_path(labels[number]) for number in chosen}
        whole = [each for each in paths if "/" in each]  # the symbol table names a file without its folder
        if len(whole) > 1:
            raise _ambiguous(asked, sorted(whole)[:_MOST_LISTED], len(whole), "Give more of its path.")
        nodes = np.flatnonzero(np.isin(places, chosen) & self._graph.is_named)
        return Subject(asked, kind, nodes) if len(nodes) else None

    def _member(self, name: str) -> Subject | None:
        """By the symbols that it defines, if its archive is at hand. Failing that, by its source's name."""
        if not (member := _MEMBER.fullmatch(name)):
            return None
        context, stem = self._graph.image.context, posixpath.basename(member[2])
        places = [member[1], os.path.join(os.path.dirname(context.path), member[1])] if member[1] else []
        if archive := next(filter(os.path.isfile, places), None):
            names, files = self._defined_in(archive, stem)
            nodes = self.nodes[[place for place, each in enumerate(self.raw) if each in names]]
            # A static symbol may have a namesake in another file.
            kept = [
                each
                for each in distinct(nodes).tolist()
                if not files or self._local_file(each) in (None, *files)
            ]
            return Subject(name, "archive member", ints(kept)) if kept else None
        sources = {n: posixpath.basename(unit_path(each)) for n, each in enumerate(self.sources[1])}
        chosen = [n for n, each in sources.items() if stem in (each, posixpath.splitext(each)[0])]
        return self._files(name, chosen, "archive member")

    def _local_file(self, node: int) -> str | None:
        symbols, symbol = self._graph.owners.symbols, self._graph.first_symbol(node)
        return (
            symbols.names[file]
            if symbol < len(symbols.file) and (file := symbols.file[symbol]) >= 0
            else None
        )

    def _defined_in(self, archive: str, stem: str) -> tuple[set[str], set[str]]:
        """A member's symbols, and the source files that it names."""
        data, context = open_input(archive, self._graph.image.context.reading)
        with explaining_damage(context):
            reader = find_reader(data.read(0, HEAD_BYTES))
            found = reader(data, context) if reader else None
            members = found.members if isinstance(found, Container) else []
            named = (each for each in members if posixpath.splitext(posixpath.basename(each.name))[0] == stem)
            for member in named:
                reader = find_reader(member.head())
                if reader and isinstance(image := reader(member.unpack().data, context), Image):
                    symbols = image.symbols()
                    names = {symbols.names[each] for each in np.flatnonzero(symbols.claims).tolist()}
                    files = {symbols.names[each] for each in distinct(symbols.file).tolist() if each >= 0}
                    return names - {IMPORTS}, files
        raise InputError(
            f"{context.name} has no object '{stem}.o' with machine code.",
            did_you_mean(f"{stem}.o", _likeliest(stem, [each.name for each in members])),
        )

    def are_among(self, known: Iterable[str]) -> Ints:
        """The nodes that have one of these names, whatever suffix a compiler gave either."""
        folded = set(fold_all([*known]))
        is_known = np.array([each in folded for each in fold_all(self.raw)], bool)
        return distinct(self.nodes[is_known])

    def with_namesakes(self) -> Ints:
        numbers, _ = numbered(self.raw)
        return distinct(self.nodes[np.bincount(numbers)[numbers] > 1])

    def first_places(self, nodes: Ints) -> Ints:
        """Into `raw` and `short`."""
        return find(self.nodes, nodes)


def _ambiguous(asked: str, listed: list[str], count: int, hint: str) -> InputError:
    more = [f"and {count - len(listed):,} more"] if count > len(listed) else []
    return InputError("\n  ".join([f"'{asked}' matches {count:,} names:", *listed, *more]), hint)


def _likeliest(name: str, known: list[str]) -> set[str]:
    """To compare a name closely with a million others would take minutes."""
    if len(known) <= _MOST_COMPARED:
        return set(known)
    pieces = [name[at : at + 3] for at in range(0, min(len(name), 60), 2)]
    return set(
        sorted(set(known), key=lambda each: (-sum(map(each.__contains__, pieces)), len(each)))[
            :_MOST_COMPARED
        ]
    )
