"""Where each profile's bytes went, against the baseline's."""

import os
from collections.abc import Sequence
from pathlib import Path

from trimtab.base.errors import TrimtabError
from trimtab.base.model.evaluation import ProfileVerdict
from trimtab.binary import analyse
from trimtab.binary.view import View

_ROWS = 10
_FILLER = ("[padding and headers]", r"^\[(Unmapped|padding|LOAD #.*|[\w -]+ Headers?)\]$")
_VIEWS = [
    View([source], _ROWS, sort="file", groups=[_FILLER]) for source in ("sections", "compileunits", "symbols")
]


def add_size_changes(baseline: ProfileVerdict, profiles: Sequence[ProfileVerdict], source: Path) -> None:
    """A file that can't be read costs the tables, and not the verdict."""
    if not profiles or not (base := _measured(baseline)):
        return
    for profile in profiles:
        if new := _measured(profile):
            profile.size_changes = [
                analyse.report([new, base], view)
                for view in _VIEWS
                if "compileunits" not in view.sources or (new.knows_source_files and base.knows_source_files)
            ]
            for row in (row for report in profile.size_changes for row in report.rows):
                row.name = row.name.removeprefix(f"{source}/")  # it means nothing in a pull request


def _measured(profile: ProfileVerdict) -> analyse.Measured | None:
    try:
        paths = [each.path for each in profile.artifacts]
        folders = sorted({os.path.dirname(path) for path in paths})  # a wheel's debug files lie beside it
        (found,) = analyse.measure_sides([paths], _VIEWS, debug_folders=folders, any_format=True)
    except TrimtabError as error:
        profile.warnings.append(f"Its bytes were not broken down: {error.message}")
        return None
    profile.warnings += found.warnings
    return found
