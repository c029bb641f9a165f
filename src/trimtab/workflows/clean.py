"""Finds the work folder to clean. The config is not read, so a broken one is no obstacle."""

from pathlib import Path

from trimtab.base.errors import InputError
from trimtab.base.store.places import default_workdir
from trimtab.base.store.workdir import is_workdir


def workdir_to_clean(config: Path | None, workdir: Path | None) -> Path:
    if workdir:
        if not is_workdir(workdir):
            raise InputError(
                f"{workdir} is not a work folder of trimtab's.",
                "Name the folder that a run's --workdir named.",
            )
        return workdir
    config = config or Path()
    if not config.exists():
        raise InputError(f"There is no {config}.", "Correct --config, or name the folder with --workdir.")
    return default_workdir((config if config.is_dir() else config.parent).resolve())
