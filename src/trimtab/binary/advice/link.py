"""Savings that a flag of the link gives."""

import re
from collections.abc import Iterator

import numpy as np

from trimtab.base.errors import some_of
from trimtab.base.model.advice import Saving
from trimtab.binary.advice.copies import alike
from trimtab.binary.core.arrays import distinct
from trimtab.binary.core.image import Image
from trimtab.binary.graph.graph import Graph
from trimtab.binary.graph.names import NodeNames
from trimtab.binary.graph.objects import kept_whole, linked_by
from trimtab.binary.graph.traversal import search
from trimtab.binary.graph.why import largest
from trimtab.binary.names.paths import unit_name

MOST_NAMES, MOST_OF_A_KIND = 20, 5

_COLLECT = "Compile with -ffunction-sections -fdata-sections, and link with -Wl,--gc-sections."
_DEBUG = re.compile(r"(\.rela?)?\.z?debug_.*|(__DWARF,)?__debug_.*|\.gdb_index")
_SYMBOLS = re.compile(r"\.(sym|str)tab|(Symbol|String) Table")
_UNWIND = (".eh_frame", ".eh_frame_hdr")
_UNWIND_OF_START_FILES = 200  # bytes
_RELR_OVERHEAD = 80  # three dynamic entries, and the version of glibc that it needs
_LEAST_LEFT_OVER = 256
_NOISE_WHEN_STRIPPED = 0.02  # of the file. With no symbols, the graph misses some references


def leftovers(image: Image) -> Iterator[Saving]:
    """They need no graph. An object's symbols are how it is linked."""
    keep = "First save them: objcopy --only-keep-debug FILE FILE.debug."
    debug, symbols = (
        [each for each in image.sections if kind.fullmatch(each.name)] for kind in (_DEBUG, _SYMBOLS)
    )
    yield Saving(
        kind="debug-information",
        title="Debug information is left in",
        names=[each.name for each in debug],
        bytes=sum(map(image.stored, debug)),
        cost="A debugger then needs the separate file.",
        fix=f"Run strip --strip-debug on it. {keep}",
    )
    yield Saving(
        kind="symbols",
        title="The symbol table is left in",
        names=[each.name for each in symbols],
        bytes=0 if image.is_object else sum(map(image.stored, symbols)),
        cost="A backtrace then has names only with the separate file.",
        fix=f"Run strip on it, or link with -s. {keep}",
    )


def link_findings(graph: Graph, names: NodeNames) -> Iterator[Saving]:
    if not graph.blind_spots:
        yield from _unreachable(graph, names)
    yield _identical_functions(graph, names)
    if graph.image.data.read(1, 3) == b"ELF":
        yield _relative_relocations(graph)
        yield _unwind_tables(graph)
        yield from _exports_of_a_program(graph, names)


def _unreachable(graph: Graph, names: NodeNames) -> Iterator[Saving]:
    dead, size = graph.unreachable, int(graph.weight[graph.unreachable].sum())
    is_noise = not graph.owners.symbols.complete and size < max(
        _LEAST_LEFT_OVER, _NOISE_WHEN_STRIPPED * graph.weight.sum()
    )
    count = int((dead & graph.is_named).sum())
    yield Saving(
        kind="unreachable",
        title=f"Nothing reaches {_counted(count, 'function or variable', 'functions and variables')}",
        names=[each.name for each in largest(graph, names, dead, MOST_NAMES)],
        bytes=0 if is_noise else size,
        fix=_COLLECT,
        knobs={"gc_sections": True},
    )
    if size >= _LEAST_LEFT_OVER and not is_noise:
        yield from _kept_for_one(graph, names)


def _kept_for_one(graph: Graph, names: NodeNames) -> Iterator[Saving]:
    file, labels = names.sources
    for node, files, size in kept_whole(graph, names, MOST_OF_A_KIND):
        [name], paths = names.of([node]), [unit_name(labels[each]).removeprefix("./") for each in files]
        if size >= _LEAST_LEFT_OVER and name != "main":
            held = largest(graph, names, graph.unreachable & np.isin(file, files), MOST_OF_A_KIND)
            others = f", and with it {some_of(paths[1:], 2)}," * bool(paths[1:])
            yield Saving(
                kind="archive-member",
                title=f"All of {paths[0]}{others} is linked for {name} alone",
                names=[name, *paths, *(each.name for each in held)],
                bytes=size,
                fix=f"{_COLLECT} Or move {name} to a file of its own.",
                knobs={"gc_sections": True},
                chain=linked_by(graph, names, np.array([node]))
                if graph.unreachable[node]
                else names.along(graph.ways.way_to(node)),
            )


def _identical_functions(graph: Graph, names: NodeNames) -> Saving:
    nodes = np.flatnonzero(graph.is_named & graph.is_code & ~graph.unreachable)
    groups = sorted(alike(graph, nodes), key=lambda each: -graph.weight[each[1:]].sum())
    copies = [node for each in groups for node in each[1:]]
    return Saving(
        kind="identical-functions",
        title=f"{_counted(len(copies), 'function repeats', 'functions repeat')} the code of another",
        names=names.of([node for each in groups for node in each][:MOST_NAMES]),
        bytes=int(graph.weight[copies].sum()),
        fix="Compile with -ffunction-sections, and link by lld, gold or mold with -Wl,--icf=safe.",
        knobs={"icf": "safe"},
    )


def _relative_relocations(graph: Graph) -> Saving:
    linking, word = graph.linking, graph.image.word
    places = linking.relative_pointers[linking.relative_pointers % word == 0]
    packed = word * (len(distinct(places // (word * (8 * word - 1)))) + 1)  # a bitmap covers that many words
    return Saving(
        kind="relative-relocations",
        title=f"{_counted(len(places), 'relative relocation is', 'relative relocations are')} not packed",
        names=[".rela.dyn" if linking.relocation_bytes == 3 * word else ".rel.dyn"],
        bytes=max(0, len(places) * linking.relocation_bytes - packed - _RELR_OVERHEAD),
        fix="Link with -Wl,-z,pack-relative-relocs.",
        knobs={"relr": True},
    )


def _unwind_tables(graph: Graph) -> Saving:
    """Where exceptions may pass, only a build can tell how many of the tables are needed."""
    image = graph.image
    sections = [each for each in image.sections if each.name in _UNWIND]
    may_throw = len(graph.linking.exception_tables.start) or any(
        each.startswith("_Z") for each in graph.owners.symbols.names
    )
    return Saving(
        kind="unwind-tables",
        title="Every function has an unwind table",
        names=[each.name for each in sections],
        bytes=0 if may_throw else max(0, sum(map(image.stored, sections)) - _UNWIND_OF_START_FILES),
        fix="Compile with -fno-asynchronous-unwind-tables -fno-unwind-tables.",
        knobs={"unwind_tables": False},
    )


def _exports_of_a_program(graph: Graph, names: NodeNames) -> Iterator[Saving]:
    """Who uses a library's exports can't be told from the library."""
    exports = graph.roots["export"]
    exports = exports[graph.is_code[exports] & graph.is_named[exports]]
    is_program = any(each.name == ".interp" for each in graph.image.sections)
    if is_program and len(exports) and not re.search(r"\.so[.\d]*$", graph.image.context.path):
        others = np.concatenate([nodes for kind, nodes in graph.roots.items() if kind != "export"])
        only = graph.ways.reached & ~search(graph.edges, others, graph.is_named).reached
        tables = (graph.weight - graph.stored)[
            exports[~only[exports]]
        ].sum() // 2  # the rest is for unwinding
        listed = [each.name for each in largest(graph, names, only, MOST_NAMES)] or names.of(
            exports[:MOST_NAMES].tolist()
        )
        yield Saving(
            kind="unused-exports",
            title=f"The program exports {_counted(len(exports), 'function', 'functions')}",
            names=listed,
            bytes=int(graph.weight[only].sum() + tables),
            fix=f"If it loads no plugin, link without -rdynamic or -Wl,-E. {_COLLECT}",
            knobs={"exports": "own", "gc_sections": True},
        )


def _counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"
