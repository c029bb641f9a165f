"""What `footprint` gives."""

from typing import Literal

from msgspec import Struct

from trimtab.base.model import FORMAT


class Share(Struct, frozen=True):
    name: str  # a source file, a library that the project doesn't build, or a part in square brackets
    bytes: int


class Library(Struct, frozen=True):
    name: str
    bytes: int
    path: str
    counted: bool  # False where the system provides it


class Cell(Struct, kw_only=True):
    name: str
    values: dict[str, str]  # by axis
    build_type: str
    profile: str
    status: Literal["built", "failed"] = "built"
    reason: str | None = None
    log: str | None = None
    runs: bool | None = None  # None if it was not tried. If False, `reason` says why
    app_bytes: int | None = None  # with the libraries that are counted
    baseline_bytes: int | None = None
    added_bytes: int | None = None
    unpadded_bytes: int | None = None  # `added_bytes`, less the padding up to whole pages
    app_path: str | None = None
    baseline_path: str | None = None
    libraries: list[Library] = []  # those that only the app needs
    files: list[Share] = []  # they sum to `added_bytes`


class OptionCost(Struct, frozen=True):
    """Over the pairs of cells that differ in nothing else."""

    axis: str
    value: str
    against: str
    low: int
    high: int
    unpadded_low: int
    unpadded_high: int
    pairs: int


class Footprint(Struct, kw_only=True):
    format: int = FORMAT
    project: str
    app: str
    baseline: str
    cells: list[Cell]
    options: list[OptionCost]
    warnings: list[str]
