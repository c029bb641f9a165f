"""Reads one input into a tally, or says why it can't."""

from collections.abc import Iterator
from contextlib import contextmanager

from trimtab.base.errors import InputError
from trimtab.base.store.names import printable_name
from trimtab.binary.core import limits
from trimtab.binary.core.container import HEAD_BYTES, Member
from trimtab.binary.core.context import Context, Reading
from trimtab.binary.core.reading import DAMAGE, Bytes, describe
from trimtab.binary.formats.detect import KNOWN_FORMATS, SNAPSHOT_MAGIC, find_reader, is_bitcode
from trimtab.binary.members import MemberPlace, Walk
from trimtab.binary.tally import SizeTally


def measure(path: str, sources: tuple[str, ...], reading: Reading, any_format: bool) -> SizeTally:
    """With `any_format`, a file that is no binary is counted whole."""
    data, context = open_input(path, reading)
    return measure_bytes(data, sources, context, any_format)


def open_input(path: str, reading: Reading) -> tuple[Bytes, Context]:
    context = Context(reading, printable_name(path), path)
    try:
        return Bytes.of_file(path), context
    except OSError as error:
        raise InputError(
            f"Can't read {context.name}: {error.strerror}.", "Name a binary, an archive or a snapshot."
        ) from None


def measure_bytes(
    data: Bytes, sources: tuple[str, ...], context: Context, any_format: bool = False
) -> SizeTally:
    head = data.read(0, HEAD_BYTES)
    with explaining_damage(context):
        if head.startswith(SNAPSHOT_MAGIC):
            from trimtab.binary.snapshot import read_snapshot

            return read_snapshot(data, sources, context)
        walk = Walk(sources, context.name)
        if reader := find_reader(head):
            walk.visit(reader, data, MemberPlace(context))
        elif any_format:
            walk.count_whole(Member.stored(context.name, data, 0, data.size), data.size, MemberPlace(context))
        else:
            raise unknown_format(head, context)
        return walk.tally()


@contextmanager
def explaining_damage(context: Context) -> Iterator[None]:
    try:
        yield
    except DAMAGE as damage:
        raise InputError(
            f"{context.name} is truncated or corrupt: {describe(damage)}.", "Build or download it again."
        ) from None
    except limits.PastLimit as limit:
        raise InputError(
            f"{context.name} is past a limit: it {limit}.", "Unpack it, and measure the files inside."
        ) from None
    except MemoryError:
        raise InputError(
            f"{context.name} needs more memory than there is.", "Measure less at once."
        ) from None


def unknown_format(head: bytes, context: Context) -> InputError:
    what = "of no known format" if head else "empty"
    if is_bitcode(head):
        what = "LLVM bitcode, which has no machine code until it is linked"
    return InputError(f"{context.name} is {what}.", f"trimtab size reads {KNOWN_FORMATS}.")
