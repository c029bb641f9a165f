"""The binaries that history keeps: handing them back, and letting old ones go."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

import numpy as np

from trimtab.base.config.budgets import matches
from trimtab.base.errors import InputError, did_you_mean
from trimtab.base.model.history import Kept, Upkeep
from trimtab.base.store.files import write_atomically
from trimtab.workflows.history.changes import find_steps
from trimtab.workflows.history.context import History
from trimtab.workflows.history.store.blobs import unpack_file, with_build_id
from trimtab.workflows.history.timeline import read_timeline

_NOTABLE_STEP = 0.01


def check_out_files(history: History, name: str, patterns: Sequence[str], output: Path | None) -> Upkeep:
    revision = history.recorded_revision(name)
    kept = [(record.part, each) for record in history.store.records(revision) for each in record.files]
    chosen = [(part, each) for part, each in kept if not patterns or _is_named(each, patterns)]
    again = f"Build it again: trimtab history backfill {revision[:10]} --last 1 --force"
    if not chosen:
        hint = did_you_mean(patterns[0], (each.metric for _, each in kept)) if kept else again
        raise InputError(f"No such file was kept for {name}.", hint)
    folder, written = output or history.folder / "checkouts" / revision[:10], Upkeep()
    several = len({part for part, _ in chosen}) > 1
    for part, file in chosen:
        if (packed := history.store.blob(file.blob)) is None:
            history.warn(f"{file.metric} is no longer kept.")
            continue
        inner = PurePosixPath(part if several else "", file.path)
        if inner.is_absolute() or ".." in inner.parts or "\0" in str(inner) or not inner.parts:
            raise InputError(f"The record of {name} holds the path '{inner}'.", again)
        content, path = with_build_id(unpack_file(file.blob, packed), file), folder / inner
        if output and path.exists() and path.read_bytes() != content:
            raise InputError(f"{path} exists, and would be overwritten.", "Move it, or name another folder.")
        write_atomically(path, content)
        path.chmod(0o755 if file.executable else 0o644)
        written.paths.append(str(path))
        written.bytes += len(content)
    if not written.paths:
        raise InputError(f"The files of {name} were removed by gc, or never copied here.", again)
    written.warnings = history.warnings
    return written


def _is_named(file: Kept, patterns: Sequence[str]) -> bool:
    is_artifact = file.metric.startswith(("size/", "file/"))
    return any(matches(file.metric, each) or (is_artifact and matches(file.path, each)) for each in patterns)


def collect_garbage(history: History, latest: int, *, dry_run: bool) -> Upkeep:
    """Numbers stay, and so do the snapshots of every record."""
    store = history.store
    with store.transaction():
        wanted = _revisions_to_keep(history, latest)
        used: set[str] = set()
        for record in store.records():
            used.update(
                record.snapshots.values(),
                (each.blob for each in record.files if record.commit.revision in wanted),
            )
        dropped = {
            name: size for name, size in store.blob_sizes().items() if name not in used and name[:4] != "diff"
        }
        for name in () if dry_run else dropped:
            store.drop_blob(name)
    if dropped and not dry_run:
        store.shrink()
    return Upkeep(blobs=len(dropped), bytes=sum(dropped.values()), warnings=history.warnings)


def _revisions_to_keep(history: History, latest: int) -> set[str]:
    """The latest, those with a tag, and those either side of a notable step in a size."""
    quiet = history.quietly()
    every, line = read_timeline(quiet, "all"), read_timeline(quiet)
    wanted = {each.revision for timeline in (every, line) for each in timeline.revisions[::-1][:latest]}
    with suppress(InputError):
        wanted |= {commit for _, commit in history.repository.tags().values()}
    for series in (each for each in line.series if each.metric.exact and each.metric.unit == "bytes"):
        steps = find_steps(line, series)
        notable = np.abs(steps.after - steps.before) >= _NOTABLE_STEP * np.abs(steps.before)
        wanted |= {
            line.revisions[at].revision
            for at in [*steps.places[notable].tolist(), *steps.since[notable].tolist()]
        }
    return wanted
