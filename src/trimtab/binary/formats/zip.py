"""Wheels and other zip files."""

import io
import zipfile
import zlib
from functools import partial
from typing import Any

from trimtab.binary.core import limits
from trimtab.binary.core.arrays import ints
from trimtab.binary.core.container import HEAD_BYTES, Container, Member, Unpacked
from trimtab.binary.core.context import Context
from trimtab.binary.core.reading import Bytes, Malformed

_MARK_EVERY = 1024  # packed bytes
_ENCRYPTED = 1
_DIRECTORY_ENTRY = b"PK\1\2"


class _Stream(io.RawIOBase):
    def __init__(self, data: Bytes) -> None:
        self._data, self._at = data, 0

    def seek(self, offset: int, whence: int = 0) -> int:
        if (at := offset + (0, self._at, self._data.size)[whence]) < 0:
            raise OSError("before the start")
        self._at = at
        return at

    def readinto(self, buffer: Any) -> int:
        found = self._data.read(self._at, len(buffer))
        if found.startswith(_DIRECTORY_ENTRY):  # before zipfile makes an object of each entry
            limits.check_members(found.count(_DIRECTORY_ENTRY))
        buffer[: len(found)] = found
        self._at += len(found)
        return len(found)

    def read(self, size: int = -1) -> bytes:
        left = max(0, self._data.size - self._at)
        return super().read(left if size < 0 else min(size, left)) or b""


def list_entries(data: Bytes) -> list[tuple[zipfile.ZipInfo, int]]:
    """Each file, with the offset of its packed bytes."""
    try:
        with zipfile.ZipFile(_Stream(data)) as archive:
            entries = [
                each for each in archive.infolist() if each.file_size or not each.filename.endswith("/")
            ]
    except (zipfile.BadZipFile, NotImplementedError, OSError):
        raise Malformed("its zip directory is missing or damaged") from None
    found = []
    for entry in entries:
        magic, name_size, extra_size = data.unpack("<4s22xHH", entry.header_offset)
        if magic != b"PK\3\4":
            raise Malformed(f"the header of {entry.filename[:80]} is damaged")
        found.append((entry, entry.header_offset + 30 + name_size + extra_size))
    return found


def read_zip(data: Bytes, context: Context) -> Container:
    members = []
    for entry, start in list_entries(data):
        limits.check_unpacked(entry.file_size, entry.filename[:80])
        packed = data.part(start, entry.compress_size, entry.filename[:80])
        unpack, head = partial(_unpack, packed, entry), partial(_head, packed, entry)
        if entry.flag_bits & _ENCRYPTED or entry.compress_type not in (
            zipfile.ZIP_STORED,
            zipfile.ZIP_DEFLATED,
        ):
            context.warn(
                "some members are encrypted, or packed by a method other than deflate, and were not opened."
            )
            head = partial(bytes)
        members.append(Member(entry.filename, start, start + packed.size, entry.file_size, head, unpack))
    return Container(members, [], "[ZIP Headers]", packed=True)


def _head(packed: Bytes, entry: zipfile.ZipInfo) -> bytes:
    if entry.compress_type == zipfile.ZIP_STORED:
        return packed.read(0, HEAD_BYTES)
    try:
        return zlib.decompressobj(-zlib.MAX_WBITS).decompress(packed.read(0, 2 * HEAD_BYTES), HEAD_BYTES)
    except zlib.error:
        raise Malformed(f"{entry.filename[:80]} can't be unpacked") from None


def _unpack(packed: Bytes, entry: zipfile.ZipInfo) -> Unpacked:
    """Notes how far the output has come as the input goes by, so a run of zeros is seen to cost little."""
    unpacked = Unpacked(packed)
    if entry.compress_type == zipfile.ZIP_DEFLATED:
        stream, view, data, reached = zlib.decompressobj(-zlib.MAX_WBITS), packed.view(), bytearray(), {0: 0}
        try:
            for at in range(0, packed.size, _MARK_EVERY):
                data += stream.decompress(view[at : at + _MARK_EVERY])
                reached.setdefault(len(data), min(at + _MARK_EVERY, packed.size))
                if len(data) > entry.file_size or stream.eof:
                    break
        except zlib.error:
            raise Malformed(f"{entry.filename[:80]} can't be unpacked") from None
        reached[len(data)] = packed.size
        unpacked = Unpacked(Bytes(data), (ints(reached), ints(reached.values())))
    if unpacked.data.size != entry.file_size or zlib.crc32(unpacked.data.view()) != entry.CRC:
        raise Malformed(f"{entry.filename[:80]} doesn't match its size or checksum")
    packed.release()
    return unpacked
