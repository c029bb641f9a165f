"""Size diffs from stored snapshots, with no build."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec

from trimtab.base.config.budgets import matches
from trimtab.base.errors import InputError, did_you_mean
from trimtab.base.model.history import Explanation, MetricDiff, Moved, RevisionDiff, short_revision
from trimtab.base.model.size import SizeRow
from trimtab.base.model.why import NewReference
from trimtab.binary import analyse
from trimtab.binary.view import View
from trimtab.workflows.history.context import History
from trimtab.workflows.history.store.blobs import diff_name
from trimtab.workflows.history.store.store import Store
from trimtab.workflows.history.timeline import Timeline, read_timeline

_ROWS = 8
_STORED_ROWS = 100  # the dashboard adds them up, to compare any two commits
_MOST_AT_ONCE = 200
_BY_FILE, _BY_SECTION, _BY_SYMBOL = (
    View([each], _ROWS, sort="file") for each in ("compileunits", "sections", "symbols")
)


class Explained(NamedTuple):
    place: int
    series: int
    json: bytes  # of an Explanation against the clean point before; null if it has changes that aren't known


def explain(new: bytes, base: bytes, *, to_store: bool = False) -> Explanation:
    """With no debug information, sections stand in for source files."""
    sides = [
        analyse.from_snapshot("the snapshot", each, [_BY_FILE, _BY_SECTION, _BY_SYMBOL])
        for each in (new, base)
    ]
    views = (_BY_FILE if all(side.knows_source_files for side in sides) else _BY_SECTION, _BY_SYMBOL)
    files, symbols = (
        _moved(analyse.report(sides, view._replace(rows=_STORED_ROWS if to_store else _ROWS)).rows, to_store)
        for view in views
    )
    return Explanation(files, symbols)


def _moved(rows: Sequence[SizeRow], to_store: bool) -> list[Moved]:
    """Rows that were left out may cancel, but a sum of diffs must still know that there were some."""
    is_cut = to_store and sum(bool(row.filesize) for row in rows) >= _STORED_ROWS
    return [
        Moved(row.name.removeprefix("./"), row.filesize, row.change) for row in rows if row.filesize or is_cut
    ]


def pulled_in(paths: Sequence[str], base: bytes) -> list[NewReference]:
    from trimtab.binary.graph.growth import new_references

    names = analyse.from_snapshot("the snapshot", base, [_BY_SYMBOL]).tally.columns["rawsymbols"].names
    return [each for path in paths for each in new_references(path, names)]


def snapshot_pairs(store: Store, timeline: Timeline) -> Iterator[tuple[int, int, int, str, str]]:
    """Where a snapshot differs from the last clean one: the series, both places and both snapshots."""
    stored, dirty = store.snapshots(), timeline.dirty.tolist()
    by_place = [stored.get(each.revision, {}) for each in timeline.revisions]
    for number, series in enumerate(timeline.series):
        since, base = 0, None
        for place in series.places.tolist() if series.metric.exact else ():
            new = by_place[place].get(series.metric.name)
            if new and base and new != base:
                yield number, place, since, new, base
            if not dirty[place]:
                since, base = place, new


def stored_explanation(store: Store, new: str, base: str) -> bytes | None:
    """It is worked out once, since a dashboard of thousands couldn't wait for each."""
    if (known := store.blob(name := diff_name(new, base))) is not None:
        return known
    ours, theirs = store.blob(new), store.blob(base)
    if not (ours and theirs):
        return None
    known = msgspec.json.encode(explain(ours, theirs, to_store=True))
    store.put_blob(name, known)
    return known


def explain_new_steps(history: History, revisions: Collection[str]) -> None:
    if revisions:
        timeline = read_timeline(history.quietly())
        for _, place, since, new, base in snapshot_pairs(history.store, timeline):
            if (
                timeline.revisions[place].revision in revisions
                or timeline.revisions[since].revision in revisions
            ):
                with suppress(InputError):  # an old snapshot's damage shows when it is asked for
                    stored_explanation(history.store, new, base)


def explained_points(history: History, timeline: Timeline) -> Iterator[Explained]:
    """In order of place. Records that came from several stores lack diffs, and the latest get theirs now."""
    store = history.store
    pairs = sorted(snapshot_pairs(store, timeline), key=lambda each: each[1])
    known = store.blob_sizes()
    missing = [each for each in pairs if diff_name(*each[3:]) not in known]
    for *_, new, base in missing[-_MOST_AT_ONCE:]:
        with suppress(InputError):
            stored_explanation(store, new, base)
    if len(missing) > _MOST_AT_ONCE:
        history.warn(
            f"{len(missing) - _MOST_AT_ONCE:,} older points have no diff yet. Each run adds {_MOST_AT_ONCE}."
        )
    with store.transaction(writes=False):
        for series, place, _, new, base in pairs:
            yield Explained(place, series, store.blob(diff_name(new, base)) or b"null")


def diff_revisions(
    history: History, base: str, new: str, patterns: Sequence[str], view: View
) -> RevisionDiff:
    revisions = [history.recorded_revision(each) for each in (base, new)]
    before, after = (
        {
            metric: (record, name)
            for record in history.store.records(each)
            for metric, name in record.snapshots.items()
        }
        for each in revisions
    )
    for revision, side in zip(revisions, (before, after), strict=True):
        if not side:
            reason = next(
                (each.gap for each in history.store.records(revision) if each.gap), "It has no sizes."
            )
            raise InputError(f"{short_revision(revision)} is a gap. {reason}", "Choose a revision beside it.")
    for pattern in patterns:
        if not any(matches(metric, pattern) for metric in before.keys() & after.keys()):
            raise InputError(
                f"No size that both have matches '{pattern}'.",
                did_you_mean(pattern, before.keys() & after.keys()),
            )
    diffs = []
    for metric in sorted(before.keys() | after.keys(), key=lambda name: (not name.startswith("size/"), name)):
        if patterns and not any(matches(metric, each) for each in patterns):
            continue
        if metric not in before or metric not in after:
            history.warn(f"{metric} is recorded only for {short_revision(revisions[metric in after])}.")
            continue
        (old, _), (now, _) = pair = before[metric], after[metric]
        if not old.setting.builds_like(now.setting):
            history.warn(
                "The two were built with different toolchains or options, which is part of the change."
            )
        sides = [
            analyse.from_snapshot(
                f"{metric} at {record.commit.short}", history.store.blob(name) or b"", [view]
            )
            for record, name in pair[::-1]
        ]
        diffs.append(
            MetricDiff(
                metric, int(old.value(metric) or 0), int(now.value(metric) or 0), analyse.report(sides, view)
            )
        )
    return RevisionDiff(base=revisions[0], revision=revisions[1], diffs=diffs, warnings=history.warnings)
