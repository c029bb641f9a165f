"""A tally as a file, which stands in for the binary. docs/size.md gives the format."""

import msgspec
import numpy as np
import zstandard

from trimtab.base.errors import InputError
from trimtab.binary.core import limits
from trimtab.binary.core.compression import unpack_zstd
from trimtab.binary.core.context import Context
from trimtab.binary.core.layers import EVIDENCE_BITS, EVIDENCE_MASK, UNKNOWN
from trimtab.binary.core.reading import Bytes, Malformed
from trimtab.binary.formats.detect import SNAPSHOT_MAGIC
from trimtab.binary.tally import Column, SizeTally

VERSION = 1

_QUICK_FROM = 1 << 21  # bytes; the best level packs about 2 MB a second


class _Column(msgspec.Struct):
    names: list[str]
    steps: list[int]  # each code less the one before, which packs far better


class _Contents(msgspec.Struct):
    packed: bool
    filesize: list[int]
    vmsize: list[int]
    unpacked: list[int] | None  # None where it equals `filesize`
    columns: dict[str, _Column]
    notes: list[str]


def snapshot_bytes(tally: SizeTally, notes: list[str]) -> bytes:
    columns, sizes, _ = tally
    order = np.lexsort([columns[source].codes for source in ("sections", "rawsymbols")])
    filesize, vmsize, unpacked = sizes[:, order].tolist()
    stored = {}
    for source, column in columns.items():
        steps = column.codes[order]
        steps[1:] -= column.codes[order][:-1]
        stored[source] = _Column(column.names, steps.tolist())
    contents = _Contents(tally.packed, filesize, vmsize, unpacked if tally.packed else None, stored, notes)
    body = msgspec.json.encode(contents)
    packer = zstandard.ZstdCompressor(19 if len(body) < _QUICK_FROM else 7, write_checksum=True)
    return b"%b%d\n%b" % (SNAPSHOT_MAGIC, VERSION, packer.compress(body))


def read_snapshot(data: Bytes, sources: tuple[str, ...], context: Context) -> SizeTally:
    line = data.read(0, len(SNAPSHOT_MAGIC) + 8).partition(b"\n")[0]
    if (version := int(line.removeprefix(SNAPSHOT_MAGIC))) > VERSION:
        raise InputError(
            f"{context.name} is a snapshot of format {version}, from a newer trimtab.", "Upgrade trimtab."
        )
    packed = data.part(len(line) + 1)
    try:
        size = zstandard.frame_content_size(packed.read(0, 32))
        contents = msgspec.json.decode(unpack_zstd(packed, size, "the snapshot").view(), type=_Contents)
    except (zstandard.ZstdError, msgspec.DecodeError, RecursionError):
        raise Malformed("the snapshot can't be unpacked") from None
    if missing := [source for source in sources if source not in contents.columns]:
        raise InputError(
            f"The snapshot {context.name} doesn't hold {missing[0]}.",
            f"Save it again from the binary, with -d {missing[0]}.",
        )
    for note in contents.notes:
        context.note(f"when it was saved, {note}")

    unpacked = contents.filesize if contents.unpacked is None else contents.unpacked
    sizes = np.array([contents.filesize, contents.vmsize, unpacked], np.int64)
    if (sizes < 0).any() or sizes.sum(dtype=float) > 16 * limits.MEMORY_BYTES:
        raise Malformed("the snapshot's sizes are out of range")
    columns = {source: _checked(contents.columns[source], sizes.shape[1]) for source in sources}
    return SizeTally(columns, sizes, contents.packed).summed()


def _checked(stored: _Column, rows: int) -> Column:
    codes = np.cumsum(np.array(stored.steps, np.int64))
    named = (codes >= 0) & (codes >> EVIDENCE_BITS < len(stored.names)) & (codes & EVIDENCE_MASK <= UNKNOWN)
    if len(codes) != rows or not named.all():
        raise Malformed("the snapshot's rows don't match its names")
    return Column(codes, stored.names)
