"""What `advise` gives."""

from dataclasses import dataclass, field
from typing import Literal

from trimtab.base.model import FORMAT
from trimtab.base.model.profile import KnobValue

DEFAULT_BUILDS = 20
LEAST_SAVING = 32  # bytes

FindingKind = Literal[
    "unreachable",
    "archive-member",
    "identical-functions",
    "relative-relocations",
    "unwind-tables",
    "needless-library",
    "debug-information",
    "symbols",
    "unused-exports",
    "duplicate-data",
    "nearly-zero-data",
    "template-family",
    "pointer-table",
    "retainer",
    "inlined-code",
    "iree-flag",
    "option",
    "define",
]


@dataclass(kw_only=True)
class Saving:
    kind: FindingKind
    title: str
    names: list[str] = field(default_factory=list)
    bytes: int
    measured: bool = False
    file_bytes: int | None = None  # what the files shrank by, padding and all, where it was measured
    breaks: list[str] = field(default_factory=list)
    problem: str | None = None  # what else rules it out
    advised: bool = True
    cost: str | None = None
    fix: str
    knobs: dict[str, KnobValue] = field(default_factory=dict)
    chain: list[str] = field(default_factory=list)  # from a root to the first of its names
    file: str | None = None


@dataclass
class Unhelpful:
    name: str
    why: str


@dataclass(kw_only=True)
class Advice:
    format: int = FORMAT
    subject: str  # the file or the project
    profile: str | None = None
    bytes: int
    findings: list[Saving]
    unhelpful: list[Unhelpful] = field(default_factory=list)
    untried: list[str] = field(default_factory=list)  # for want of builds
    builds: int = 0
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    report: str = ""  # a project's page


def ranked(findings: list[Saving]) -> list[Saving]:
    """A needless library costs few bytes, but a dependency and time at each start."""
    worth = (
        each
        for each in findings
        if each.bytes >= LEAST_SAVING or (each.kind == "needless-library" and each.bytes > 0)
    )
    return sorted(worth, key=lambda each: (not each.advised, -each.bytes, each.title))
