"""What a program printed, as text to take numbers from."""

from pathlib import Path

from trimtab.base.config import limits
from trimtab.base.config.text import BOM, decode_text, read_bytes, with_plain_line_ends
from trimtab.base.process.run import plain_text

NAME = "Its output"


def read_printed(stdout: Path) -> str:
    return decode_text(read_bytes(stdout, limits.PRINTED_BYTES, name=NAME), errors="replace")


def as_shown(output: str) -> str:
    """Without what a terminal would not show. A file that is printed after a log brings its own mark."""
    visible = plain_text(output.encode(errors="replace")).replace(BOM, "").replace("\0", "")
    return with_plain_line_ends(visible)
