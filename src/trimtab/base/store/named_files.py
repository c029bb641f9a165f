"""The files that a workload's command names."""

import glob
import os
import re
from pathlib import Path

from trimtab.base.config.load import Config
from trimtab.base.model.workload import Workload
from trimtab.base.store.sources import walk_files
from trimtab.base.store.workdir import Workdir


def possible_paths(workload: Workload) -> set[str]:
    words = [*workload.words, *workload.env.values(), workload.stdin or ""]
    # The pieces catch --input=FILE, and the files in a script given to `sh -c`.
    return {
        piece
        for word in words
        for piece in (word, word.partition("=")[2], *re.split(r"[\s=,<>|;'\"]+", word))
    }


def named_files(config: Config, workdir: Workdir, workload: Workload) -> list[Path]:
    names = possible_paths(workload)
    declared = {
        path for each in workload.inputs for path in glob.glob(each, root_dir=workload.cwd, recursive=True)
    }
    roots = (config.folder, config.source)
    files: set[Path] = set()
    for name in filter(None, names | declared):
        path = Path(os.path.normpath(workload.cwd / name))
        if os.path.isfile(path) and os.access(path, os.R_OK):
            files.add(path)
        elif os.path.isdir(path) and not path.is_relative_to(workdir.profiles):
            within = path not in roots and any(path.is_relative_to(root) for root in roots)
            if within or name in declared:
                files.update(walk_files(path, skip=workdir.folders))
    return sorted(files)
