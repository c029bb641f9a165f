"""The [footprint] table, and the cells of its matrix."""

import re
from dataclasses import dataclass
from itertools import product
from math import prod

from msgspec import field

from trimtab.base.config.load import Config
from trimtab.base.config.parse import parse_table
from trimtab.base.config.schema import Table
from trimtab.base.errors import InputError, did_you_mean
from trimtab.base.model.profile import BASELINE

BUILD_TYPE, PROFILE = "build_type", "profile"

_MOST_CELLS = 1000
_C_LIBRARY = ("ld-*", "libc.so*", "libm.so*", "libmvec.so*", "libdl.so*", "libpthread.so*", "librt.so*")
_STARTER = 'Name the target of your smallest app:\n\n    [footprint]\n    app = "minimal"'


class FootprintTable(Table, frozen=True):
    app: str
    baseline: str = "c"
    build_types: tuple[str, ...] = ()
    profiles: tuple[str, ...] = (BASELINE,)
    axes: dict[str, dict[str, tuple[str, ...]]] = field(default_factory=dict)
    exclude: tuple[dict[str, str], ...] = ()
    run: bool | str | tuple[str, ...] = False  # true runs the app with no arguments
    provided: tuple[str, ...] = _C_LIBRARY


@dataclass(frozen=True)
class CellPlan:
    values: dict[str, str]
    build_type: str
    profile: str
    options: tuple[str, ...]

    @property
    def variant(self) -> str:
        """Its name without the profile."""
        return "/".join([*self.values.values(), self.build_type])

    @property
    def name(self) -> str:
        return self.variant if self.profile == BASELINE else f"{self.variant}/{self.profile}"

    @property
    def coordinates(self) -> dict[str, str]:
        return {**self.values, BUILD_TYPE: self.build_type, PROFILE: self.profile}


def footprint_table(config: Config) -> FootprintTable:
    """It is checked only when it is needed, so that a slip in it doesn't stop other commands."""
    if not config.footprint:
        raise InputError(f"{config.path} has no [footprint] table.", _STARTER)
    return parse_table(config.path, "footprint", config.footprint, FootprintTable)


def plan_cells(config: Config) -> list[CellPlan]:
    table = footprint_table(config)
    choices = _choices(config, table)
    for rule in table.exclude:
        _check_exclusion(rule, choices)
    cells = []
    for *chosen, build_type, profile in product(*choices.values()):
        values = dict(zip(table.axes, chosen, strict=True))
        options = [option for axis, value in values.items() for option in table.axes[axis][value]]
        cell = CellPlan(values, build_type, profile, (*options, f"-DCMAKE_BUILD_TYPE={build_type}"))
        if not any(rule.items() <= cell.coordinates.items() for rule in table.exclude):
            cells.append(cell)
    if not cells:
        raise InputError("'footprint.exclude' leaves no cell.", "Remove a rule from it.")
    return cells


def _choices(config: Config, table: FootprintTable) -> dict[str, list[str]]:
    for axis, values in table.axes.items():
        if axis in (BUILD_TYPE, PROFILE):
            raise InputError(f"An axis can't be named '{axis}'.", f"List those in 'footprint.{axis}s'.")
        if bad := [value for value in values if not value or "/" in value]:
            raise InputError(f"The axis '{axis}' has the value '{bad[0]}'.", "Give it a name with no '/'.")
    own = re.findall(r"CMAKE_BUILD_TYPE(?::\w+)?=(\w+)", " ".join(config.project.configure))
    choices = {axis: list(values) for axis, values in table.axes.items()}
    choices[BUILD_TYPE] = list(dict.fromkeys(table.build_types)) or own[-1:] or ["Release"]
    choices[PROFILE] = [profile.name for profile in config.select(table.profiles)]
    if empty := [axis for axis, values in choices.items() if not values]:
        raise InputError(f"The footprint's axis '{empty[0]}' has no values.", "Give it one, or remove it.")
    if (count := prod(map(len, choices.values()))) > _MOST_CELLS:
        raise InputError(f"The footprint's matrix has {count:,} cells.", f"Keep it to {_MOST_CELLS:,}.")
    return choices


def _check_exclusion(rule: dict[str, str], choices: dict[str, list[str]]) -> None:
    for axis, value in rule.items():
        if axis not in choices:
            raise InputError(f"'footprint.exclude' names no axis: '{axis}'.", did_you_mean(axis, choices))
        if value not in choices[axis]:
            raise InputError(f"The axis '{axis}' has no value '{value}'.", did_you_mean(value, choices[axis]))
