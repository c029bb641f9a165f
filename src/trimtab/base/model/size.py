"""What `size` gives. Plain dataclasses: msgspec would add to a start-up that users feel."""

from dataclasses import dataclass, field
from typing import Literal

from trimtab.base.model import FORMAT
from trimtab.base.model.why import NewReference

Change = Literal["new", "gone", "changed"]
Demangle = Literal["none", "short", "full"]
SortBy = Literal["vm", "file", "both"]

DEFAULT_ROWS = 20


@dataclass(slots=True)
class SizeRow:
    """In a diff, the sizes are differences."""

    name: str
    filesize: int
    vmsize: int
    unpacked: int | None  # where an input is a zip or a thin archive
    inferred: bool  # most of it is there by inference, not by the file's own word
    inferred_filesize: int
    level: int  # which of the report's sources it belongs to
    change: Change | None = None
    base_filesize: int | None = None
    base_vmsize: int | None = None
    children: list["SizeRow"] = field(default_factory=list)


@dataclass
class Coverage:
    """File bytes, by how their rows were found. In a diff, those of the new side."""

    known: int
    inferred: int
    unknown: int


@dataclass(kw_only=True)
class SizeReport:
    format: int = FORMAT
    files: list[str]
    base_files: list[str]
    sources: list[str]
    filesize: int
    vmsize: int
    unpacked: int | None
    base_filesize: int | None
    base_vmsize: int | None
    omitted_filesize: int  # by the source filter
    omitted_vmsize: int
    coverage: Coverage
    notes: list[str]
    warnings: list[str]
    rows: list[SizeRow]
    new_references: list[NewReference] = field(default_factory=list)  # in a diff
