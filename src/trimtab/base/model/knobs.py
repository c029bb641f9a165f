"""What `trimtab knobs` finds."""

from msgspec import Struct

from trimtab.base.model import FORMAT
from trimtab.base.model.builds import AddedFlags
from trimtab.base.model.profile import KnobValue


class KnobChoice(Struct, frozen=True):
    value: KnobValue
    cost: str | None
    flags: AddedFlags  # when it is the only knob that is set
    problem: str | None = None  # why the tools at hand lack it


class KnobStatus(Struct, frozen=True):
    name: str
    about: str
    stage: str
    values: list[KnobChoice]


class KnobList(Struct, kw_only=True):
    format: int = FORMAT
    compiler: str
    knobs: list[KnobStatus]
    costs: dict[str, str]  # what each of those means
    warnings: list[str] = []
