"""Merges one history into another. The order of merges makes no difference, nor does repeating one."""

import re
from collections.abc import Iterable
from pathlib import Path

import msgspec

from trimtab.base.errors import InputError
from trimtab.base.model.history import Record, Upkeep
from trimtab.base.store.files import replacing
from trimtab.workflows.history.store.blobs import check_blob
from trimtab.workflows.history.store.store import Store, open_store

_REVISION = re.compile(r"(?:[0-9a-f]{40}|[0-9a-f]{64})(?:-dirty)?")


def outranks(new: Record, old: Record | None) -> bool:
    """Numbers beat a gap, and then the later record wins."""

    def rank(record: Record) -> tuple[bool, float]:
        return bool(record.values), record.recorded

    if old is None or rank(new) != rank(old):
        return old is None or rank(new) > rank(old)
    return new != old and msgspec.json.encode(new) > msgspec.json.encode(old)


def merge(store: Store, records: Iterable[Record], blobs: Iterable[tuple[str, bytes]]) -> Upkeep:
    """All of it goes in, or none."""
    added = Upkeep()
    with store.transaction():
        for record in records:
            if not _is_sound(record):
                raise InputError(
                    f"A record of {record.commit.revision!s:.10} is damaged.", "Export it again."
                )
            if outranks(record, store.record(record.commit.revision, record.part)):
                store.add(record, {})
                added.records += 1
        for name, data in blobs:
            check_blob(name, data)
            store.put_blob(name, data)
            added.blobs += 1
            added.bytes += len(data)
    return added


def _is_sound(record: Record) -> bool:
    try:  # a column of SQLite's takes a value of any type
        msgspec.convert(msgspec.to_builtins(record, builtin_types=[bytes]), Record)
    except msgspec.ValidationError:
        return False
    return bool(_REVISION.fullmatch(record.commit.revision)) and len(record.values) == len(record.metrics)


def blobs_to_send(ours: Iterable[str], theirs: Iterable[str], binaries: bool) -> list[str]:
    return sorted(name for name in set(ours) - set(theirs) if binaries or not name.startswith("file"))


def copy_history(source: Store, target: Store, *, binaries: bool = True) -> Upkeep:
    with source.transaction(writes=False):
        names = blobs_to_send(source.blob_sizes(), target.blob_sizes(), binaries)
        return merge(target, source.records(), ((name, source.blob(name) or b"") for name in names))


def export(store: Store, path: Path, *, binaries: bool) -> Upkeep:
    """An export is a store in its turn."""
    _check_is_another(store, path)
    with replacing(path) as partial, open_store(partial, create=True) as copy:
        written = copy_history(store, copy, binaries=binaries)
    written.paths = [str(path)]
    return written


def import_files(store: Store, paths: Iterable[Path]) -> Upkeep:
    total = Upkeep()
    with store.transaction():
        for path in paths:
            if not (path.is_file() and path.stat().st_size):
                raise InputError(f"{path} is missing or empty.", "Name a file from 'trimtab history export'.")
            _check_is_another(store, path)
            with open_store(path) as source:
                added = copy_history(source, store)
            total.records += added.records
            total.blobs += added.blobs
            total.bytes += added.bytes
    return total


def _check_is_another(store: Store, path: Path) -> None:
    if path.exists() and path.samefile(store.path):
        raise InputError(f"{path} is the store itself.", "Name another file.")
