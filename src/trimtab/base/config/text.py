"""The one place where bytes from outside become text."""

import json
import os
import shutil
import stat
import sys
from pathlib import Path

from trimtab.base.errors import InputError

BOM = "\ufeff"


def read_text(path: Path, most_bytes: int) -> str:
    """Line ends stay as they are. The caller explains an OSError, since it knows what named the file."""
    return decode_file(read_bytes(path, most_bytes), path)


def read_bytes(path: Path, most_bytes: int, *, name: str | None = None) -> bytes:
    """A pipe will do. `name` is what messages call it."""
    with open(path, "rb", opener=_open_at_once) as file:
        status = os.fstat(file.fileno())
        data = file.read(most_bytes + 1) if status.st_size <= most_bytes else b""
    if max(len(data), status.st_size) > most_bytes:
        raise InputError(
            f"{name or path} is over the limit of {most_bytes >> 20} MiB.",
            "Check that it is the right one, or make it smaller.",
        )
    if not data and stat.S_ISFIFO(status.st_mode):
        raise InputError(f"{name or path} is a pipe that nothing writes to.", "Name a file.")
    return data


def decode_file(data: bytes, path: Path) -> str:
    """Latin-1 and its like can't be told from each other, so they are refused."""
    try:
        return decode_text(data)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding).count("\n") + 1
        raise InputError(
            f"{path}, line {line}: it is not {error.encoding.upper()} text.", "Save it as UTF-8."
        ) from None


def decode_text(data: bytes, errors: str = "strict") -> str:
    """UTF-8, UTF-16 or UTF-32. A tool that saves a file again may give it a second mark."""
    return data.decode(json.detect_encoding(data), errors).lstrip(BOM)


def encode_like(original: bytes, text: str) -> bytes:
    encoding = json.detect_encoding(original)
    if encoding in ("utf-16", "utf-32"):  # these would write this machine's byte order
        return (BOM + text).encode(encoding + ("-le" if original.startswith(b"\xff") else "-be"))
    return text.encode(encoding)


def as_utf8(path: Path, folder: Path) -> Path:
    """For a tool that takes nothing else: the file itself, or a copy in `folder` with no mark."""
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    if encoding == "utf-8":
        return path
    copy = folder / path.name
    with path.open(encoding=encoding, errors="replace") as source, copy.open("w", encoding="utf-8") as target:
        shutil.copyfileobj(source, target)
    return copy


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _open_at_once(path: str, flags: int) -> int:
    """Opening a named pipe would wait for ever for a writer."""
    if sys.platform == "win32":
        return os.open(path, flags)
    descriptor = os.open(path, flags | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    return descriptor
