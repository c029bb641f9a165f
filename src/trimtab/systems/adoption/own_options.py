"""A project's own options for LTO, PGO, size or a choice of profiles, told by their names."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

Purpose = Literal["profile", "lto", "pgo", "size"]

_ENDINGS: dict[Purpose, str] = {
    "profile": r"(OPT|OPTIMI[SZ]ATION|BUILD)_PROFILE",
    "lto": r"(THIN_?)?LTO|IPO|LTCG|(INTERPROCEDURAL|LINK_?TIME|WHOLE_PROGRAM)_OPTIMI[SZ]ATION",
    "pgo": r"PGO(_USE)?|PROFILE_GUIDED\w*",
    "size": r"SIZE_OPTIMI[SZ](ED|ATION)|OPTIMI[SZ]E_(FOR_)?SIZE",
}
IS_OFF = re.compile(r"OFF|FALSE|NO?|NONE|0|", re.IGNORECASE)
# These turn it off, or hold the result of a check.
_OTHERWISE = re.compile(r"(^|_)(NO|DISABLE|WITHOUT|HAS|HAVE|SUPPORTS?)_")


class OwnOption(NamedTuple):
    name: str
    purpose: Purpose
    # By a name for a profile, the words that choose one of its values.
    settings: Mapping[str, tuple[str, ...]]
    value: str = ""  # the baseline's, where it is no mere switch
    can_be_built_on: bool = True  # whether an adopted profile may set it


def purpose_of(name: str) -> Purpose | None:
    name = name.upper().replace("-", "_")
    found = (key for key, each in _ENDINGS.items() if re.search(rf"(^|_)({each})(_ENABLED?|_BUILD)?$", name))
    return None if _OTHERWISE.search(name) else next(found, None)
