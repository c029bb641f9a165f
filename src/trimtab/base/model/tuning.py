"""What a search for the best build gives."""

from dataclasses import dataclass
from typing import Literal

from msgspec import Struct, field

from trimtab.base.model import FORMAT
from trimtab.base.model.evaluation import ProfileVerdict
from trimtab.base.model.profile import KnobValue
from trimtab.base.model.timing import Comparison

Goal = Literal["size", "speed"]
TrialOutcome = Literal["kept", "dropped", "broken", "skipped", "measured"]

TUNED = "tuned"
DEFAULT_BUILDS = 20


@dataclass(frozen=True)
class TuningPlan:
    project: str
    goal: Goal
    limit: float | None  # on the slowdown or the growth. None if nothing is timed
    allowed: tuple[str, ...]
    starts: tuple[str, ...]
    knobs: tuple[str, ...]
    builds: int
    minutes: float | None


class TuningTrial(Struct, kw_only=True):
    name: str
    knobs: dict[str, KnobValue]
    choices: list[str]
    parent: str
    change: str  # from its parent
    outcome: TrialOutcome
    why: str = ""
    at_fault: list[str] = field(default_factory=list)
    compiled: bool | None = None  # False if it was only linked again, and None if it was skipped
    on_worker: bool = False  # a worker built it first
    bytes: int | None = None
    loaded_bytes: int | None = None
    ratio: float | None = None  # its time over the baseline's, in the runs on which the search chose
    log: str | None = None


class Effect(Struct, kw_only=True):
    """The change from one trial to another. What was not measured is None."""

    bytes: int | None = None
    loaded_bytes: int | None = None
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    trials: tuple[str, ...] = ()  # the one before the change, and the one after
    problem: str | None = None


class KnobWorth(Effect, kw_only=True):
    knob: str
    value: KnobValue


class Withheld(Effect, kw_only=True):
    cost: str
    knobs: dict[str, KnobValue]


class RunLeftOut(Effect, kw_only=True):
    """The winner against the baseline, when it is trained without one run."""

    run: str
    holds: bool | None = None


class Untrained(Struct, frozen=True):
    benchmark: str
    name: str  # a function. GCC's counts name only its source file
    share: float  # of the benchmark's counts


class Tuning(Struct, kw_only=True):
    format: int = FORMAT
    project: str
    goal: Goal
    max_slowdown: float
    max_growth: float
    allowed: list[str]
    is_timed: bool
    baseline: ProfileVerdict | None = None  # these are None in a search that was stopped
    winner: ProfileVerdict | None = None
    judged: list[ProfileVerdict] = field(default_factory=list)  # the search's best, and the best built-in
    against_built_in: list[Comparison] = field(default_factory=list)  # the first of those over the second
    why: str = ""
    profile: str | None = None  # the winner, as a table for trimtab.toml
    written: str | None = None
    recipe: list[KnobWorth] = field(default_factory=list)
    withheld: list[Withheld] = field(default_factory=list)
    left_out: list[RunLeftOut] = field(default_factory=list)
    untrained: list[Untrained] = field(default_factory=list)
    trials: list[TuningTrial] = field(default_factory=list)  # the baseline first
    best_trial: str
    untried: list[str] = field(default_factory=list)  # the changes that the budget left no room for
    builds: int = 0
    relinks: int = 0
    stopped: bool = False
    report: str
    evaluation: str | None = None  # the page with the evidence for the winner
    seconds: float = 0.0
    warnings: list[str] = field(default_factory=list)
