"""What the store keeps beside numbers. A blob's name is its kind and a SHA-256."""

import hashlib
import re
from typing import Literal

import zstandard

from trimtab.errors import InputError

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
    if name.startswith("file"):
        unpack_file(name, data)


def _damaged(name: str) -> InputError:
    return InputError(f"The stored {name[:20]} is damaged.", "Record its revision again, with --force.")
