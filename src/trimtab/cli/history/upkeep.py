"""The history commands that move or trim the store."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from trimtab import api
from trimtab.cli import options
from trimtab.cli.history.common import DEFAULTS, Common

Remote = Annotated[
    str | None,
    Parameter(help="A remote or a URL, or . for this repository. Default: origin, if there is one."),
]
BranchName = Annotated[str | None, Parameter(help="Default: the one under \\[history], or trimtab-history.")]


def export(
    file: Path,
    /,
    *,
    no_binaries: Annotated[bool, options.switch("Only numbers and snapshots.")] = False,
    common: Common = DEFAULTS,
) -> None:
    _tell(common, "Exported", api.history_export(file, binaries=not no_binaries, **common.arguments()))


def import_files(file: Path, /, *more: Path, common: Common = DEFAULTS) -> None:
    _tell(common, "Imported", api.history_import(file, *more, **common.arguments()))


def push(
    *,
    remote: Remote = None,
    branch: BranchName = None,
    binaries: Annotated[bool, options.switch("The kept binaries too. Git never lets them go.")] = False,
    common: Common = DEFAULTS,
) -> None:
    _tell(
        common,
        "Pushed",
        api.history_push(remote=remote, branch=branch, binaries=binaries, **common.arguments()),
    )


def pull(*, remote: Remote = None, branch: BranchName = None, common: Common = DEFAULTS) -> None:
    _tell(common, "Pulled", api.history_pull(remote=remote, branch=branch, **common.arguments()))


def gc(
    *,
    keep: Annotated[
        int | None,
        Parameter(help="How many of the latest revisions keep theirs.", validator=validators.Number(gte=0)),
    ] = None,
    dry_run: Annotated[bool, options.switch("Only say what would go.")] = False,
    common: Common = DEFAULTS,
) -> None:
    result = api.history_gc(keep=keep, dry_run=dry_run, **common.arguments())
    verb = "Would remove" if dry_run else "Removed"
    common.finish(result).say(f"{verb} {result.blobs:,} stored files, of {result.bytes:,} bytes.")


def _tell(common: Common, verb: str, result: api.Upkeep) -> None:
    common.finish(result).say(
        f"{verb} {result.records:,} records, and {result.blobs:,} stored files of {result.bytes:,} bytes."
    )
