"""Ranks the matrices in one or more files."""

import math
from collections.abc import Iterator
from pathlib import Path

from trimtab.base.errors import InputError, some_of
from trimtab.base.model.progress import Progress
from trimtab.base.model.rank import Layout, RankReport, RankRequest, Skipped
from trimtab.rank.analysis.collector import Collector, Log
from trimtab.rank.analysis.threads import analysis_workers
from trimtab.rank.arrays.elements import Array, is_numeric, type_of
from trimtab.rank.arrays.files import Unreadable, read_arrays
from trimtab.rank.arrays.shards import Shards, find_shards
from trimtab.rank.capture.calls import Call, CallPlace, Capture

OP = "stored"


def why_not_a_matrix(array: Array) -> str | None:
    if not is_numeric(array.dtype):
        return f"its elements, of type {array.dtype.str}, are not numbers"
    return (
        f"it is a {'vector' if array.ndim else 'single number'}, {type_of(array)}" if array.ndim < 2 else None
    )


def as_stack(array: Array, layout: Layout = "stack") -> Array:
    """A stack has its matrices in the last two axes. A filter has a row for each index of the first."""
    if layout == "filter":
        return array.reshape(1, len(array), math.prod(array.shape[1:]))
    return array.reshape(math.prod(array.shape[:-2]), *array.shape[-2:])


def rank_stored(request: RankRequest, progress: Progress, log: Log | None) -> RankReport:
    shards, skipped = find_shards(request.files), []
    with progress.step(f"Analysing {Path(request.file).name}"), analysis_workers() as workers:
        collector = Collector(workers, request.error, log=log)
        collector.start_input()
        for number, (path, name, array) in enumerate(_arrays(shards), 1):
            progress.update(f"array {number}")
            place = CallPlace(name, OP, source=str(path) if len(shards) > 1 else None)
            if isinstance(array, Unreadable):
                skipped.append(place.skipped(array.reason))
            elif reason := why_not_a_matrix(array):
                skipped.append(place.skipped(reason))
            else:
                is_filter = path.suffix.lower() == ".safetensors" and array.ndim > 3
                stack = as_stack(array, request.layout or ("filter" if is_filter else "stack"))
                collector.add(Call(place, [Capture(place, 0, True, type_of(array), stack.view)]))
        return with_skipped(collector.report(), skipped, some_of(request.files))


def _arrays(shards: Shards) -> Iterator[tuple[Path, str, Array | Unreadable]]:
    """A name that an earlier file has too starts with its own file's."""
    taken = set[str]()
    for path, listed in shards.items():
        names = set()
        for name, array in read_arrays(path):
            names.add(name)
            is_listed = listed is None or name in listed
            unique = f"{path}:{name}" if name in taken else name
            yield path, unique, array if is_listed else Unreadable("the index does not list it in this shard")
            if is_listed:
                taken.add(name)
        if missing := sorted((listed or names) - names):
            raise InputError(
                f"{path} lacks {some_of(missing)}, which its index puts there.", "Download both again."
            )


def with_skipped(report: RankReport, skipped: list[Skipped], source: str) -> RankReport:
    """Vectors among matrices are only listed. With no matrix at all, they are the user's mistake."""
    if not report.sites:
        first = f" '{skipped[0].name}' is left out: {skipped[0].reason}." if skipped else ""
        raise InputError(
            f"{source} holds no matrix.{first}", "Give an array of numbers with two axes or more."
        )
    report.skipped = skipped
    return report
