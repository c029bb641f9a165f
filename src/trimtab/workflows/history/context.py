"""What every history command has at hand."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from trimtab.base.config.load import Config
from trimtab.base.errors import InputError
from trimtab.base.model.history import DIRTY
from trimtab.base.model.progress import Progress
from trimtab.base.store.places import default_workdir
from trimtab.base.store.workdir import DEFAULT_NAME, Workdir, claim_workdir
from trimtab.workflows.history.git.repository import Repository
from trimtab.workflows.history.store.store import Store, open_store


@dataclass
class History:
    config: Config
    store: Store
    workdir: Workdir
    progress: Progress
    warnings: list[str] = field(default_factory=list)

    @property
    def folder(self) -> Path:
        return claim_workdir(self.workdir.root).history

    @cached_property
    def repository(self) -> Repository:
        return Repository.around(self.config.source)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            self.progress.warn(message)

    def quietly(self) -> "History":
        """For a look that the user didn't ask for, whose warnings would only puzzle."""
        return replace(self, progress=Progress(), warnings=[])

    def revisions_in(self, span: str, last: int | None) -> list[str]:
        if not (revisions := self.repository.line(span)[-(last or 0) :]):
            raise InputError(
                f"There are no commits in {span}.",
                "A..B is the commits of B that A lacks: put the older first.",
            )
        if revisions[0] in self.repository.cut_off and len(revisions) != last:
            self.warn(
                "This is a shallow clone, so earlier commits are left out. For them: git fetch --unshallow"
            )
        return revisions

    def recorded_revision(self, name: str) -> str:
        """Git needn't know it still: the store outlasts a rebase."""
        plain, suffix = name.removesuffix(DIRTY), DIRTY * name.endswith(DIRTY)
        found = None
        with suppress(InputError):
            found = self.repository.find(plain)
        if found or re.fullmatch(r"[0-9a-f]{4,}", plain):
            known = [
                each
                for each in self.store.revisions_like(found or plain)
                if each.endswith(DIRTY) == bool(suffix)
            ]
            if len(known) == 1:
                return known[0]
            if known:
                raise InputError(f"Several recorded revisions start with {plain}.", "Give more of its id.")
        revision = self.repository.resolve(plain)
        if not suffix and self.store.revisions_like(revision):
            raise InputError(
                f"{name} was recorded only with uncommitted changes.", f"Name that record as {name}{DIRTY}."
            )
        raise InputError(
            f"{name} has no record.", f"Make one: trimtab history backfill {revision[:10]} --last 1"
        )


@contextmanager
def open_history(
    config: Config, workdir: Path | None, store: Path | None, progress: Progress, *, create: bool = False
) -> Iterator[History]:
    beside = config.folder / DEFAULT_NAME  # its store serves even if it is read-only
    root = (workdir or (beside if beside.exists() else default_workdir(config.folder))).resolve()
    if not store and config.history.store:
        store = config.folder / Path(config.history.store).expanduser()
    if create and not store:
        claim_workdir(root)
    with open_store(store or Workdir(root).history_store, create=create) as opened:
        yield History(config, opened, Workdir(root), progress)
