"""Where a revision is built: in the user's tree, or in a private one that goes from commit to commit."""

import os
from dataclasses import dataclass
from pathlib import Path

from trimtab.base.config.load import Config
from trimtab.base.store.files import fresh_copy
from trimtab.base.store.named_files import named_files
from trimtab.base.store.sources import is_code
from trimtab.base.store.workdir import Workdir
from trimtab.workflows.history.git.trees import GitObjects, check_out


@dataclass(frozen=True)
class Checkout:
    config: Config
    work: Path
    incremental: bool = False
    root: Path | None = None  # of a private tree


@dataclass(frozen=True)
class PastTree:
    config: Config
    root: Path  # of the user's repository
    objects: GitObjects
    folder: Path
    lent: dict[str, Path]  # by their path in the repository, files for commits that lack them
    incremental: bool = True

    def at(self, revision: str) -> Checkout:
        """Today's config, pointed at that commit's files."""
        tree = self.folder / "tree"
        check_out(tree, self.objects, revision)
        for name, original in self.lent.items():
            if not os.path.lexists(tree / name) and (tree / name).resolve().is_relative_to(tree):
                fresh_copy(original, tree / name)
        there = self.config.moved(self.root, tree)
        there.folder.mkdir(parents=True, exist_ok=True)
        return Checkout(there, self.folder / "work", self.incremental, tree)


def files_to_lend(config: Config, workdir: Workdir, root: Path) -> dict[str, Path]:
    """The scripts and data that workloads name. They are often newer than the commit, or not in git."""
    workloads = [*config.training, *(each.workload for each in config.benchmarks)]
    workloads += [each.workload for each in config.scripts]
    bound = (each.bound(Path(os.devnull), config.source) for each in workloads)
    return {
        str(path.relative_to(root)): path
        for each in bound
        for path in named_files(config, workdir, each)
        if path.is_relative_to(root) and not is_code(path.name)
    }
