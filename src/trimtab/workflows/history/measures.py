"""Gives older records their loaded and memory bytes, from their snapshots."""

from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path

from trimtab.base.errors import InputError
from trimtab.base.model.history import Metric, Record
from trimtab.base.store.files import cache_scratch
from trimtab.binary import analyse
from trimtab.binary.view import View
from trimtab.toolchain.loaded_size import loaded_size
from trimtab.workflows.history.store.blobs import unpack_file
from trimtab.workflows.history.store.store import Store

_BY_SEGMENT = View(["segments", "sections"], rows=0)


def add_missing_measures(store: Store) -> None:
    """A snapshot lacks zero-filled thread-local data, so memory is added only if a kept file bears it out."""
    lacking = defaultdict(list)
    for record in store.records_lacking("size/", "loaded/"):
        for name in record.snapshots:
            lacking[name].append(record)
    measured = cache(lambda blob: _from_snapshot(store, blob))
    changed = {}
    for name, records in lacking.items():
        records.sort(key=lambda each: -each.commit.time)
        if not measured(records[0].snapshots[name]):  # of another format, as the rest will be
            continue
        exact = (
            (each, memory) for each in records if (memory := _memory_of_file(store, each, name)) is not None
        )
        witness, memory = next(exact, (records[0], None))
        knows_memory = measured(witness.snapshots[name]).get("memory", -1) == memory
        for record in records:
            for measure, value in measured(record.snapshots[name]).items():
                metric = Metric(measure + name.removeprefix("size"), "bytes", True)
                if (measure == "loaded" or knows_memory) and metric not in record.metrics:
                    record.metrics.append(metric)
                    record.values.append(float(value))
                    changed[id(record)] = record
    with store.transaction(writes=bool(changed)):
        for record in changed.values():
            store.add(record, {})


def _from_snapshot(store: Store, blob: str) -> dict[str, int]:
    """Empty unless it is of a linked ELF file."""
    try:
        side = analyse.from_snapshot("the snapshot", store.blob(blob) or b"", [_BY_SEGMENT])
    except InputError:
        return {}
    parts = [
        (segment.name, section)
        for segment in analyse.report([side], _BY_SEGMENT).rows
        for section in segment.children
        if segment.name.startswith("LOAD #") and section.name[0] != "[" and section.name != ".relro_padding"
    ]
    if side.tally.packed or not parts:
        return {}
    return {
        "loaded": sum(section.filesize for _, section in parts),
        "memory": sum(section.vmsize for segment, section in parts if "W" in segment),
    }


def _memory_of_file(store: Store, record: Record, metric: str) -> int | None:
    kept = next((each for each in record.files if each.metric == metric), None)
    if kept and (packed := store.blob(kept.blob)):
        with suppress(InputError), cache_scratch() as folder:
            (path := Path(folder, "file")).write_bytes(unpack_file(kept.blob, packed))
            return loaded_size(path).memory
    return None
