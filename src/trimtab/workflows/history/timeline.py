"""The store's numbers as series along one line of commits."""

import sqlite3
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trimtab.base.config.budgets import is_measure, is_shown, names_metric
from trimtab.base.errors import InputError, did_you_mean
from trimtab.base.model.history import DIRTY, Commit, Gap, Metric, Setting
from trimtab.base.stats.steps import Floats
from trimtab.binary.core.arrays import Bools, Ints
from trimtab.workflows.history.context import History
from trimtab.workflows.history.store.store import Block


class Series(NamedTuple):
    metric: Metric
    places: Ints  # in the timeline's revisions, rising
    values: Floats
    settings: Ints

    def only(self, kept: Bools) -> "Series":
        return Series(self.metric, self.places[kept], self.values[kept], self.settings[kept])

    def listed(self, values: Floats) -> list[float]:
        """Whole numbers print without a point."""
        whole = self.metric.exact and bool(
            (np.abs(values) < 2**53).all() and (values == np.rint(values)).all()
        )
        found: list[float] = (values.astype(np.int64) if whole else values).tolist()
        return found


@dataclass(frozen=True)
class Timeline:
    revisions: list[Commit]
    depths: list[int | None]  # each one's place in git's line, where it has one
    dirty: Bools
    series: list[Series]
    settings: dict[int, Setting]
    gaps: list[Gap]
    start: int = 0  # the revisions before this place are outside the range, and only show what it began from

    @property
    def series_in_range(self) -> list[Series]:
        return [each.only(each.places >= self.start) for each in self.series] if self.start else self.series


def read_timeline(
    history: History, span: str | None = None, patterns: Sequence[str] = (), last: int | None = None
) -> Timeline:
    """`span` is a range or a revision, "all" for every record by date, or None for HEAD's history.

    All that came before the range is there too, since a step needs the points on both its sides.
    """
    store, config = history.store, history.config
    if any(map(is_measure, patterns)) or is_shown("loaded/", config) or is_shown("memory/", config):
        from trimtab.workflows.history.measures import add_missing_measures

        try:
            add_missing_measures(store)
        except sqlite3.OperationalError as error:
            history.warn(f"Older records could not be given their loaded and memory bytes: {error}.")
    with ThreadPoolExecutor(1) as beside, store.transaction(writes=False):
        line = beside.submit(_line, history, span)  # git takes as long as the store does
        commits, settings, blocks, gaps = (
            store.commits(),
            store.settings(),
            list(store.blocks()),
            store.gaps(),
        )
    whole_line, in_range = line.result()
    order, depths = _order(history, commits, span, whole_line)
    start = max(0, len(order) - last) if last else 0
    if in_range is not None:
        inside = sum(commits[each].revision.removesuffix(DIRTY) in in_range for each in order)
        start = max(start, len(order) - inside)
    place = np.full(max(commits, default=0) + 1, -1)
    place[order] = np.arange(len(order))
    series = [each for each in _series(blocks, place) if each.places[-1] >= start]
    for pattern in patterns:
        if not any(names_metric(each.metric.name, pattern) for each in series):
            raise InputError(
                f"No metric matches '{pattern}'.",
                did_you_mean(pattern, (each.metric.name for each in series)),
            )

    def is_wanted(name: str) -> bool:
        return any(names_metric(name, each) for each in patterns) if patterns else is_shown(name, config)

    revisions = [commits[each] for each in order]
    shown = sorted(
        (int(place[commit]), part, reason) for commit, part, reason in gaps if place[commit] >= start
    )
    return Timeline(
        revisions,
        [depths.get(each.revision) for each in revisions],
        np.array([each.dirty for each in revisions], bool),
        [each for each in series if is_wanted(each.metric.name)],
        settings,
        group_gaps((revisions[at].revision, part, reason) for at, part, reason in shown),
        start,
    )


def group_gaps(found: Iterable[tuple[str, str, str]]) -> list[Gap]:
    """From each one's revision, part and reason. A revision has one gap, with the first reason of a build."""
    gaps: dict[str, Gap] = {}
    for revision, part, reason in found:
        gap = gaps.setdefault(revision, Gap(revision, reason, []))
        if part.startswith("size/") and not any(each.startswith("size/") for each in gap.parts):
            gap.reason = reason
        gap.parts.append(part)
    return list(gaps.values())


def _line(history: History, span: str | None) -> tuple[list[str] | None, set[str] | None]:
    """All the history of the span's end, and for A..B the commits in it."""
    try:
        if span and ".." in span:
            in_range = history.repository.line(span)
            return history.repository.line(in_range[-1]) if in_range else [], set(in_range)
        return None if span == "all" else history.repository.line(span or "HEAD"), None
    except InputError:
        if span:
            raise
        return None, None  # a store can be read where there is no repository


def _order(
    history: History, commits: dict[int, Commit], span: str | None, line: list[str] | None
) -> tuple[list[int], dict[str, int]]:
    if line is None:
        return _by_date(commits), {}
    ids = {commit.revision: id for id, commit in commits.items()}
    order = [ids[name] for each in line for name in (each, each + DIRTY) if name in ids]
    if line and line[0] in history.repository.cut_off:
        (first,), shown = history.repository.commits(line[:1]), set(order)
        order[:0] = _by_date(
            {id: each for id, each in commits.items() if each.time <= first.time and id not in shown}
        )
    if not span and (hidden := len(commits) - len(order)):
        history.warn(
            f"HEAD's first-parent history leaves out {hidden:,} of the recorded revisions, which are on "
            "other branches or were rewritten. To see every record, give the range 'all'."
        )
    return order, {revision: depth for depth, revision in enumerate(line)}


def _by_date(commits: dict[int, Commit]) -> list[int]:
    """A rebase gives many commits one second, and then parents come first."""
    parents = {each.revision: each.parent for each in commits.values()}
    depths: dict[str | None, int] = {}
    for start in parents:
        chain: list[str] = []
        at: str | None = start
        while at in parents and at not in depths:
            depths[at] = 0  # so that a forged loop ends
            chain.append(at)
            at = parents[at]
        for depth, revision in enumerate(reversed(chain), depths.get(at, 0) + 1):
            depths[revision] = depth
    return sorted(
        commits, key=lambda id: (commits[id].time, depths[commits[id].revision], not commits[id].dirty, id)
    )


def _series(blocks: Sequence[Block], place: Ints) -> list[Series]:
    pieces: dict[str, list[Series]] = {}
    for block in blocks:
        places = place[block.commits]
        shown = places >= 0
        values, settings = (
            np.array(block.values, float).reshape(len(places), -1)[shown],
            np.array(block.settings)[shown],
        )
        for metric, column in zip(block.metrics, values.T, strict=True) if shown.any() else ():
            pieces.setdefault(metric.name, []).append(Series(metric, places[shown], column, settings))
    found = []
    for name, each in sorted(pieces.items(), key=lambda item: (not item[0].startswith("size/"), item[0])):
        places, values, settings = (np.concatenate([piece[column] for piece in each]) for column in (1, 2, 3))
        order = np.argsort(places, kind="stable")
        unit = max(each, key=lambda piece: piece.places.max()).metric.unit
        metric = Metric(name, unit, all(piece.metric.exact for piece in each))
        found.append(Series(metric, places[order], values[order], settings[order]))
    return found
