"""Where a revision is built: in the user's tree, or in a private one that goes from commit to commit."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from trimtab.config.load import Config
from trimtab.history.git.trees import Supply, check_out
from trimtab.model.workload import Workload
from trimtab.store.files import fresh_copy
from trimtab.store.sources import is_code, walk_files


@dataclass(frozen=True)
class Site:
    config: Config
    work: Path
    incremental: bool = False
    root: Path | None = None  # of a private tree


@dataclass(frozen=True)
class PastTree:
    config: Config
    root: Path  # of the user's repository
    supply: Supply
    folder: Path
    lent: dict[str, Path]  # by their path in the repository, files for commits that lack them
    incremental: bool = True

    def at(self, revision: str) -> Site:
        """Today's config, pointed at that commit's files."""
        tree = self.folder / "tree"
        check_out(tree, self.supply, revision)
        for name, original in self.lent.items():
            if not os.path.lexists(tree / name) and (tree / name).resolve().is_relative_to(tree):
                fresh_copy(original, tree / name)

        def moved(path: Path) -> Path:
            return tree / path.relative_to(self.root) if path.is_relative_to(self.root) else path

        config, folder = self.config, moved(self.config.folder)
        folder.mkdir(parents=True, exist_ok=True)
        training = tuple(replace(each, cwd=folder) for each in config.training)
        there = replace(config, folder=folder, source=moved(config.source), training=training)
        return Site(there, self.folder / "work", self.incremental, tree)


def files_to_lend(config: Config, root: Path) -> dict[str, Path]:
    """The scripts and data that workloads name. They are often newer than the commit, or not in git."""
    workloads = [
        *config.training,
        *(each.workload for each in config.benchmarks),
        *(each.workload for each in config.scripts),
    ]
    found = (
        path for each in workloads for path in _named(each.bound(Path(os.devnull), config.source), config)
    )
    return {
        str(path.relative_to(root)): path
        for path in found
        if path.is_relative_to(root) and not is_code(path.name)
    }


def _named(workload: Workload, config: Config) -> Iterator[Path]:
    words = [*workload.argv, *workload.env.values(), workload.stdin or "", *workload.inputs]
    for name in {piece for word in words for piece in (word, *re.split(r"[\s=,<>|;'\"]+", word)) if piece}:
        path = Path(os.path.normpath(workload.cwd / name))
        if os.path.isfile(path):
            yield path
        elif os.path.isdir(path) and not any(
            each.is_relative_to(path) for each in (config.folder, config.source)
        ):
            yield from (
                walk_files(path)
                if path.is_relative_to(config.folder) or path.is_relative_to(config.source)
                else ()
            )
