"""Opens a file as a reference graph, or says why it has none."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from trimtab.base.errors import InputError
from trimtab.binary.analyse import check_debug_files, check_debug_files_were_used
from trimtab.binary.attribute.owners import Owners
from trimtab.binary.core.container import HEAD_BYTES
from trimtab.binary.core.context import Context, Reading
from trimtab.binary.core.image import Image
from trimtab.binary.formats.detect import SNAPSHOT_MAGIC, find_reader
from trimtab.binary.graph.graph import Graph
from trimtab.binary.graph.instructions import MACHINES
from trimtab.binary.measure import explaining_damage, open_input, unknown_format


class NoGraph(InputError):
    """The file is sound, but of a kind that has no reference graph."""


@contextmanager
def open_image(
    path: str,
    debug_files: Sequence[str] = (),
    debug_folders: Sequence[str] = (),
    *,
    may_match_none: bool = False,
) -> Iterator[tuple[Image | None, Context]]:
    """None for an archive. Damage that shows within the block is explained too."""
    check_debug_files(debug_files, debug_folders)
    data, context = open_input(path, Reading([*debug_files], [*debug_folders]))
    head = data.read(0, HEAD_BYTES)
    if head.startswith(SNAPSHOT_MAGIC):
        raise NoGraph(f"{context.name} is a snapshot, which holds only sizes.", "Name the binary itself.")
    with explaining_damage(context):
        if not (reader := find_reader(head)):
            raise unknown_format(head, context)
        found = reader(data, context)
        if isinstance(found, Image):
            found.check_overlap()
        check_debug_files_were_used(() if may_match_none else debug_files, context.reading.used_debug_files)
        yield found if isinstance(found, Image) else None, context


def graph_of(image: Image | None, context: Context) -> Graph:
    if not image or image.is_object:
        raise NoGraph(
            f"{context.name} is an archive or an object, so it has no roots that keep anything.",
            "Name a program or a shared library that links it, or one that you have unpacked from it.",
        )
    if not (linking := image.linking()):
        raise NoGraph(
            f"The references of {context.name} can't be followed in its format.",
            "They can in ELF and PE files. 'trimtab size' says where its bytes are.",
        )
    if not any(each.kind == "code" and image.stored(each) for each in image.sections):
        raise NoGraph(
            f"{context.name} has no section of code.",
            "Name the program itself, with its section table, and not its debug file.",
        )
    if image.instructions not in MACHINES and not linking.relocated:
        raise NoGraph(
            f"{context.name} is for {image.architecture}, and only x86-64 and AArch64 code is read.",
            linking.advice or "'trimtab size' says where its bytes are.",
        )
    graph = Graph(Owners(image, users=True), linking)
    if not graph.owners.symbols.complete:
        context.note(f"stripped, so only what it exports has a name. {image.advice()}")
    return graph
