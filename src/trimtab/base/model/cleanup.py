"""What `trimtab clean` did."""

from msgspec import Struct

from trimtab.base.model import FORMAT


class Holding(Struct, frozen=True):
    path: str
    what: str
    bytes: int


class Cleanup(Struct, kw_only=True):
    format: int = FORMAT
    workdir: str
    dry_run: bool
    freed_bytes: int
    freed: list[Holding]
    kept: list[Holding]
