from pathlib import Path
from typing import Annotated

from trimtab.base.errors import InputError
from trimtab.base.store import cleaning
from trimtab.base.store.places import default_workdir
from trimtab.base.store.workdir import is_workdir
from trimtab.cli import options, outputs
from trimtab.report.cleanup import CleanupTerminal


def clean(
    *,
    dry_run: Annotated[bool, options.switch("Only say what would go.")] = False,
    reports: Annotated[bool, options.switch("Remove the reports too.")] = False,
    config: options.ConfigFile = None,
    workdir: options.Workdir = None,
    json: options.Json = None,
) -> None:
    outputs.check_outputs(json)
    if workdir and not is_workdir(workdir):
        raise InputError(
            f"{workdir} is not a work folder of trimtab's.", "Name the folder that a run's --workdir named."
        )
    root = workdir or default_workdir(_folder_of(config).resolve())
    result = cleaning.clean(root, reports=reports, dry_run=dry_run)
    outputs.write_json(json, result)
    CleanupTerminal(stderr=json == outputs.STDOUT).cleanup(result)


def _folder_of(config: Path | None) -> Path:
    """The config is not read, so a broken one is no obstacle."""
    if not config:
        return Path()
    if not config.exists():
        raise InputError(f"There is no {config}.", "Correct --config, or name the folder with --workdir.")
    return config if config.is_dir() else config.parent
