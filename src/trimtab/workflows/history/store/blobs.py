"""What the store keeps beside numbers. A blob's name is its kind and a SHA-256."""

import hashlib
import re
from typing import Literal

import zstandard

from trimtab.base.errors import InputError
from trimtab.base.model.history import Kept
from trimtab.binary.core.reading import DAMAGE, Bytes
from trimtab.binary.formats.elf.file import ElfFile

# A file is named by its content, and kept as one zstd frame. A snapshot is named by its content. A diff is
# named by its two snapshots, and is an Explanation as JSON.
Kind = Literal["file", "snapshot", "diff"]

LARGEST = 900_000_000  # SQLite's own limit is a billion bytes

_LARGEST_UNPACKED = 16 << 30
_NAME = re.compile(r"(file|snapshot|diff)-[0-9a-f]{64}")


def blob_name(kind: Kind, content: bytes) -> str:
    return f"{kind}-{hashlib.sha256(content).hexdigest()}"


def diff_name(new: str, base: str) -> str:
    return blob_name("diff", f"{new} {base}".encode())


def is_blob_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def without_build_id(content: bytes) -> tuple[bytes, str, int]:
    """With the id and its offset. A new comment changes the debug information, and so just the id."""
    try:
        build_id = ElfFile(Bytes(content)).build_id or ""
    except DAMAGE:
        build_id = ""
    own = bytes.fromhex(build_id)
    at = content.find(own)
    return content[:at] + bytes(len(own)) + content[at + len(own) :], build_id, at


def with_build_id(content: bytes, file: Kept) -> bytes:
    if not re.fullmatch(r"(?:[0-9a-f]{2})*", file.build_id):
        raise _damaged(file.blob)
    own = bytes.fromhex(file.build_id)
    return content[: file.build_id_at] + own + content[file.build_id_at + len(own) :]


def pack_file(content: bytes) -> bytes:
    return zstandard.compress(content, 12 if len(content) < 1 << 25 else 3)


def unpack_file(name: str, packed: bytes) -> bytes:
    try:
        if 0 <= zstandard.frame_content_size(packed) <= _LARGEST_UNPACKED:
            content = zstandard.decompress(packed)
            if blob_name("file", content) == name:
                return content
    except zstandard.ZstdError:
        pass
    raise _damaged(name)


def check_blob(name: str, data: bytes) -> None:
    if not is_blob_name(name) or (name.startswith("snapshot") and blob_name("snapshot", data) != name):
        raise _damaged(name)
    if name.startswith("file") and _name_of_packed(data) != name:
        raise _damaged(name)


def _name_of_packed(packed: bytes) -> str | None:
    """A piece at a time, since a few megabytes may unpack to gigabytes."""
    digest = hashlib.sha256()
    try:
        if not 0 <= (left := zstandard.frame_content_size(packed)) <= _LARGEST_UNPACKED:
            return None
        for piece in zstandard.ZstdDecompressor().read_to_iter(packed):
            if (left := left - len(piece)) < 0:
                return None
            digest.update(piece)
    except zstandard.ZstdError:
        return None
    return None if left else f"file-{digest.hexdigest()}"


def _damaged(name: str) -> InputError:
    return InputError(f"The stored {name[:20]} is damaged.", "Record its revision again, with --force.")
