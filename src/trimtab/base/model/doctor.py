"""What `trimtab doctor` finds."""

from msgspec import Struct

from trimtab.base.model import FORMAT


class ToolStatus(Struct, frozen=True):
    name: str
    enables: str
    path: str | None
    version: str | None = None
    install: str | None = None  # set when it is missing or unfit


class ProfileSupport(Struct, frozen=True):
    name: str
    works: bool
    problem: str | None = None
    install: str | None = None


class CompilerStatus(Struct, frozen=True):
    path: str
    family: str
    version: str
    tools: list[ToolStatus]
    profiles: list[ProfileSupport]


class Checkup(Struct, kw_only=True):
    format: int = FORMAT
    ready: bool  # whether a baseline can be built at all
    tools: list[ToolStatus]
    compilers: list[CompilerStatus]
    warnings: list[str] = []
