"""What adopting a profile gives."""

from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from trimtab.base.model import FORMAT
from trimtab.base.model.evaluation import Decision
from trimtab.base.model.timing import Comparison

Action = Literal["create", "update", "unchanged", "kept"]  # kept: the user has edited it
Outcome = Literal["written", "unchanged", "dry-run", "refused", "mismatch"]


class AdoptedFile(Struct, frozen=True):
    path: str  # in the source tree
    action: Action


class SizeMatch(Struct, frozen=True):
    name: str
    evaluated_bytes: int
    adopted_bytes: int
    same_code: bool


class Verification(Struct, kw_only=True):
    """The patched project, built with no trimtab, against the build that was evaluated."""

    problems: list[str] = []  # none if it matches
    artifacts: list[SizeMatch] = []
    comparisons: list[Comparison] = []  # none where the code is the same
    log: str


class Adoption(Struct, kw_only=True):
    format: int = FORMAT
    project: str
    system: str
    profile: str
    decision: Decision | None
    outcome: Outcome
    reasons: list[str] = []  # why nothing was written
    files: list[AdoptedFile]
    commands: list[str]  # with which users build the profile
    diff: str
    patch: str | None = None  # the file that holds `diff`, where it was not applied
    verification: Verification | None = None
    warnings: list[str] = []


@dataclass(frozen=True)
class Guide:
    """What the page for the project's docs says of its build."""

    project: str
    adopted: list[str]
    offered: dict[str, str]  # by profile, what it does
    commands: dict[str, list[str]]  # by adopted profile
    notes: list[str]  # in Markdown
    own_training: str | None  # a command that trains on the reader's workload
    training: list[str]
    uses_bolt: bool
