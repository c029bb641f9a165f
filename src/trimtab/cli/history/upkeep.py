"""The history commands that move or trim the store."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from trimtab.base.model.history import Upkeep
from trimtab.cli import options, outputs
from trimtab.cli.history.common import DEFAULTS, Common

if TYPE_CHECKING:
    from trimtab.workflows.history.context import History
    from trimtab.workflows.history.git.branch import Branch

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
    from trimtab.workflows.history.store import transfer

    outputs.check_outputs(str(file))
    with common.opened() as history:
        result = transfer.export(history.store, file, binaries=not no_binaries)
    _tell(common, "Exported", result)


def import_files(file: Path, /, *more: Path, common: Common = DEFAULTS) -> None:
    from trimtab.workflows.history.store import transfer

    with common.opened(create=True) as history:
        result = transfer.import_files(history.store, [file, *more])
    _tell(common, "Imported", result)


def push(
    *,
    remote: Remote = None,
    branch: BranchName = None,
    binaries: Annotated[bool, options.switch("The kept binaries too. Git never lets them go.")] = False,
    common: Common = DEFAULTS,
) -> None:
    with common.opened() as history:
        result = _branch(history, remote, branch).push(history.store, binaries=binaries)
    _tell(common, "Pushed", result)


def pull(*, remote: Remote = None, branch: BranchName = None, common: Common = DEFAULTS) -> None:
    with common.opened(create=True) as history:
        result = _branch(history, remote, branch).pull(history.store)
        for warning in result.warnings:
            history.warn(warning)
    _tell(common, "Pulled", result)


def gc(
    *,
    keep: Annotated[
        int | None,
        Parameter(help="How many of the latest revisions keep theirs.", validator=validators.Number(gte=0)),
    ] = None,
    dry_run: Annotated[bool, options.switch("Only say what would go.")] = False,
    common: Common = DEFAULTS,
) -> None:
    from trimtab.workflows.history.binaries import collect_garbage

    with common.opened() as history:
        result = collect_garbage(
            history, history.config.history.keep if keep is None else keep, dry_run=dry_run
        )
    verb = "Would remove" if dry_run else "Removed"
    common.finish(result).say(f"{verb} {result.blobs:,} stored files, of {result.bytes:,} bytes.")


def _branch(history: "History", remote: str | None, name: str | None) -> "Branch":
    from trimtab.workflows.history.git.branch import Branch

    return Branch.of(history.repository.root, remote, name or history.config.history.branch)


def _tell(common: Common, verb: str, result: Upkeep) -> None:
    common.finish(result).say(
        f"{verb} {result.records:,} records, and {result.blobs:,} stored files of {result.bytes:,} bytes."
    )
