"""Reads a log that a test wrote, which may be of any size."""

from pathlib import Path

from trimtab.base.process.capture import END_BYTES
from trimtab.base.process.run import plain_text


def ends_of_file(path: Path, end_bytes: int = END_BYTES) -> str:
    with path.open("rb") as file:
        head = file.read(end_bytes)
        left_out = max(0, path.stat().st_size - 2 * end_bytes)
        file.seek(len(head) + left_out)
        gap = f"\n[{left_out:,} bytes left out]\n".encode() if left_out else b""
        return plain_text(head + gap + file.read(end_bytes))
