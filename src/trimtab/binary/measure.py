"""Reads one input into a tally, or says why it can't."""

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
    context = Context(reading, printable_name(path), path)
    try:
        data = Bytes.of_file(path)
    except OSError as error:
        raise InputError(
            f"Can't read {context.name}: {error.strerror}.", "Name a binary, an archive or a snapshot."
        ) from None
    return measure_bytes(data, sources, context, any_format)


def measure_bytes(
    data: Bytes, sources: tuple[str, ...], context: Context, any_format: bool = False
) -> SizeTally:
    head = data.read(0, HEAD_BYTES)
    try:
        if head.startswith(SNAPSHOT_MAGIC):
            from trimtab.binary.snapshot import read_snapshot

            return read_snapshot(data, sources, context)
        walk = Walk(sources, context.name)
        if reader := find_reader(head):
            walk.visit(reader, data, MemberPlace(context))
        elif any_format:
            walk.count_whole(Member.stored(context.name, data, 0, data.size), data.size, MemberPlace(context))
        else:
            raise InputError(f"{context.name} is {_what(head)}.", f"trimtab size reads {KNOWN_FORMATS}.")
        return walk.tally()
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


def _what(head: bytes) -> str:
    if is_bitcode(head):
        return "LLVM bitcode, which has no machine code until it is linked"
    return "of no known format" if head else "empty"
