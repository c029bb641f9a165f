"""The stages of `size`: measure the files into tallies, name their labels, and sum them into rows."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from trimtab.base.errors import InputError
from trimtab.base.model.size import Coverage, SizeReport
from trimtab.base.process.background import has_spare_core
from trimtab.base.store.names import printable_name
from trimtab.binary import rows
from trimtab.binary.core.arrays import Ints, distinct, totals
from trimtab.binary.core.context import Context, Reading
from trimtab.binary.core.layers import EVIDENCE_MASK, INFERRED, KNOWN
from trimtab.binary.core.reading import Bytes
from trimtab.binary.measure import measure, measure_bytes
from trimtab.binary.names.groups import compile_pattern
from trimtab.binary.names.symbols import HeadStart
from trimtab.binary.tally import STORED_SOURCES, Column, SizeTally
from trimtab.binary.view import View, named_columns


class Measured(NamedTuple):
    files: list[str]
    tally: SizeTally
    notes: list[str]
    warnings: list[str]
    ahead: HeadStart | None = None

    @property
    def knows_source_files(self) -> bool:
        """From debug information, and not just by guesses."""
        units = self.tally.columns["units"]
        known = distinct(units.indexes[units.codes & EVIDENCE_MASK == KNOWN])
        return any(not units.names[each].startswith("[") for each in known.tolist())


def measure_sides(
    sides: Sequence[Sequence[str]],
    views: Sequence[View],
    debug_files: Sequence[str] = (),
    debug_folders: Sequence[str] = (),
    for_snapshot: bool = False,
    may_fork: bool = False,
    any_format: bool = False,
) -> list[Measured]:
    """The new files, and the base's if there are any, with all that these views will need."""
    if not sides or not all(sides):
        raise InputError("No file is named.", "Name a binary, and after '--' any to compare it with.")
    wanted = {source for view in views for source in view.stored_sources()}
    check_debug_files(debug_files, debug_folders)
    styles = filter(None, (view.style(source, len(sides) > 1) for view in views for source in view.sources))
    ahead = next(map(HeadStart, styles), None) if may_fork and has_spare_core() else None
    found, used = [], set()
    for number, paths in enumerate(sides):
        saved = for_snapshot and number == 0
        sources = tuple(each for each in STORED_SOURCES if each in wanted or (saved and each != "inlines"))
        reading = Reading(list(debug_files), list(debug_folders))
        if ahead:
            reading.on_symbols = ahead.offer
        tally = SizeTally.join([measure(path, sources, reading, any_format) for path in paths])
        found.append(
            Measured(
                list(map(printable_name, paths)),
                tally,
                reading.notes.lines(),
                reading.warnings.lines(),
                ahead,
            )
        )
        used |= reading.used_debug_files
    check_debug_files_were_used(debug_files, used)
    return found


def symbols_of(paths: Sequence[str], debug_files: Sequence[str], debug_folders: Sequence[str]) -> Column:
    reading = Reading(list(debug_files), list(debug_folders))
    return SizeTally.join([measure(path, ("rawsymbols",), reading, True) for path in paths]).columns[
        "rawsymbols"
    ]


def check_debug_files(debug_files: Sequence[str], debug_folders: Sequence[str]) -> None:
    for path in (*debug_files, *debug_folders):
        if not (os.path.isfile(path) if path in debug_files else os.path.isdir(path)):
            kind = "file" if path in debug_files else "folder"
            raise InputError(f"There is no debug {kind} {printable_name(path)}.", "Check the path.")


def check_debug_files_were_used(debug_files: Sequence[str], used: set[str]) -> None:
    if unused := [path for path in debug_files if path not in used]:
        raise InputError(
            f"The debug file {printable_name(unused[0])} is of another build: it matches none of the files.",
            "Pass the one made from this very binary; 'readelf -n' shows each one's build id.",
        )


def snapshot(measured: Measured) -> bytes:
    from trimtab.binary.snapshot import snapshot_bytes

    return snapshot_bytes(measured.tally, [*measured.warnings, *measured.notes])


def portable_snapshot(paths: Sequence[str]) -> bytes:
    """It names no folder, so the same files give the same bytes wherever they lie."""
    (measured,) = measure_sides([paths], [], for_snapshot=True, any_format=True)
    columns = measured.tally.columns
    columns["inputfiles"] = columns["inputfiles"].renamed(
        list(map(os.path.basename, columns["inputfiles"].names))
    )
    return snapshot(measured._replace(notes=[], warnings=[]))


def from_snapshot(name: str, data: bytes, views: Sequence[View]) -> Measured:
    sources = tuple(dict.fromkeys(source for view in views for source in view.stored_sources()))
    return Measured([name], measure_bytes(Bytes(data), sources, Context(Reading([], []), name, name)), [], [])


def report(sides: Sequence[Measured], view: View, *, any_owner: bool = False) -> SizeReport:
    """With `any_owner`, a byte is covered if it has a source file or a symbol, and needn't have both."""
    tallies, is_diff = [side.tally for side in sides], len(sides) > 1
    notes = list(dict.fromkeys(note for side in sides for note in side.notes))
    columns = named_columns(tallies, view, notes, sides[0].ahead)
    by_level = [column.codes.astype(np.int8) & EVIDENCE_MASK for column in columns]
    evidence = np.maximum.reduce(by_level)
    owners = [each for each, source in zip(by_level, view.sources, strict=True) if view.names_owners(source)]
    covered = np.minimum.reduce(owners) if any_owner and owners else evidence
    sums = _sums(tallies, evidence)
    before = _totals(sums, is_diff)
    if view.source_filter:
        pattern = compile_pattern(view.source_filter)
        matches = [
            np.array([bool(pattern.search(name)) for name in each.names], bool)[each.indexes]
            for each in columns
        ]
        sums *= np.logical_or.reduce(matches)
    packed = any(tally.packed for tally in tallies)
    filesize, vmsize, unpacked = _totals(sums, is_diff)
    return SizeReport(
        files=sides[0].files,
        base_files=sides[1].files if is_diff else [],
        sources=list(view.sources),
        filesize=filesize,
        vmsize=vmsize,
        unpacked=unpacked if packed else None,
        base_filesize=int(sums[rows.BASE_FILE].sum(dtype=np.int64)) if is_diff else None,
        base_vmsize=int(sums[rows.BASE_VM].sum(dtype=np.int64)) if is_diff else None,
        omitted_filesize=before[0] - filesize,
        omitted_vmsize=before[1] - vmsize,
        coverage=Coverage(*totals(covered, sums[rows.FILE], 3).tolist()),
        notes=notes,
        warnings=list(dict.fromkeys(warning for side in sides for warning in side.warnings)),
        rows=rows.build_rows(
            list(_tiers(columns, view)), sums, rows.Shape(view.rows, view.sort, is_diff, packed)
        ),
    )


def _sums(tallies: list[SizeTally], evidence: Ints) -> Ints:
    count = tallies[0].sizes.shape[1]
    is_small = all(each.sizes.max(initial=0) < 1 << 31 for each in tallies)  # a diff's memory peaks here
    sums: Ints = np.zeros(
        (rows.BASE_FILE + 3 * (len(tallies) - 1), len(evidence)), "i4" if is_small else "i8"
    )
    sums[: rows.INFERRED_FILE, :count] = tallies[0].sizes
    np.multiply(sums[: rows.UNPACKED], evidence == INFERRED, out=sums[rows.INFERRED_FILE : rows.BASE_FILE])
    for base in tallies[1:]:
        sums[rows.BASE_FILE :, count:] = base.sizes
    return sums


def _totals(sums: Ints, is_diff: bool) -> list[int]:
    whole = sums.sum(axis=1, dtype=np.int64)
    found: list[int] = (whole[: rows.INFERRED_FILE] - (whole[rows.BASE_FILE :] if is_diff else 0)).tolist()
    return found


def _tiers(columns: list[Column], view: View) -> Iterator[rows.Tier]:
    for level, (source, column) in enumerate(zip(view.sources, columns, strict=True)):
        if source != "directories":
            yield rows.Tier(column.indexes, column.names, level)
            continue
        from trimtab.binary.names.paths import branches

        paths = branches(column.names)
        for depth in range(max(map(len, paths), default=1)):
            pieces = column.renamed([path[depth] if depth < len(path) else rows.PASS for path in paths])
            yield rows.Tier(pieces.indexes, pieces.names, level)
