"""Where each series steps, and where its setting changed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import repeat
from typing import NamedTuple

import numpy as np

from trimtab.base.model.history import Cause, HistoryReport, Mark, Point, Step
from trimtab.base.stats.steps import Floats, find_shifts
from trimtab.binary.core.arrays import EMPTY, Ints, distinct
from trimtab.workflows.history.context import History
from trimtab.workflows.history.timeline import Series, Timeline, read_timeline

_CAUSES: tuple[Cause, ...] = ("toolchain", "options", "machine")


class Steps(NamedTuple):
    """Those of one series, as arrays: a long history of sizes has a great many."""

    places: Ints
    since: Ints
    before: Floats
    after: Floats

    def latest(self, count: int) -> "Steps":
        return Steps._make(column[-count:] for column in self)


def find_steps(timeline: Timeline, series: Series) -> Steps:
    """Only points of one setting are compared, and no dirty ones. The machine bears only on what is noisy."""
    keys: dict[tuple[str, ...], int] = {}
    alike = np.zeros(max(timeline.settings) + 1, np.int64)
    for id, each in timeline.settings.items():
        key = (each.toolchain, each.options, "" if series.metric.exact else each.machine)
        alike[id] = keys.setdefault(key, len(keys))
    groups = np.where(timeline.dirty[series.places], -1, alike[series.settings])
    found = [Steps(EMPTY, EMPTY, np.zeros(0), np.zeros(0))]
    for group in distinct(groups[groups >= 0]).tolist():
        places, values = series.places[groups == group], series.values[groups == group]
        if series.metric.exact:
            at = np.flatnonzero(values[1:] != values[:-1]) + 1
            before, after = values[at - 1], values[at]
        else:
            first, before, after = np.array(find_shifts(values), float).reshape(-1, 3).T
            at = first.astype(np.int64)
        found.append(Steps(places[at], places[at - 1], before, after))
    columns = [np.concatenate(each) for each in zip(*found, strict=True)]
    order = np.argsort(columns[0], kind="stable")
    return Steps(*(each[order] for each in columns))


def listed_steps(timeline: Timeline, series: Series, steps: Steps) -> Iterator[tuple[int, Step]]:
    """Each with its place."""
    revisions, depths, (name, unit) = (
        timeline.revisions,
        timeline.depths,
        (series.metric.name, series.metric.unit),
    )
    columns = (
        steps.places.tolist(),
        steps.since.tolist(),
        series.listed(steps.before),
        series.listed(steps.after),
    )
    for at, since, before, after in zip(*columns, strict=True):
        start, end = depths[since], depths[at]
        commits = None if start is None or end is None else end - start
        yield at, Step(revisions[at].revision, name, before, after, unit, revisions[since].revision, commits)


def find_marks(timeline: Timeline) -> list[Mark]:
    marks: dict[tuple[int, Cause, str, str], Mark] = {}
    for series in timeline.series:
        for at in (np.flatnonzero(series.settings[1:] != series.settings[:-1]) + 1).tolist():
            place, settings = (
                int(series.places[at]),
                [timeline.settings[each] for each in series.settings[at - 1 : at + 1].tolist()],
            )
            for cause in _CAUSES:
                before, after = (getattr(each, cause) for each in settings)
                if before != after:
                    mark = Mark(timeline.revisions[place].revision, cause, before, after, [])
                    marks.setdefault((place, cause, before, after), mark).metrics.append(series.metric.name)
    return [marks[key] for key in sorted(marks)]


class Trends(NamedTuple):
    timeline: Timeline
    steps: list[Steps]  # by series
    warnings: list[str]

    def report(self) -> HistoryReport:
        """Points go metric by metric, and changes revision by revision, oldest first."""
        timeline, steps, warnings = self
        names = np.array([each.revision for each in timeline.revisions], object)
        points: list[Point] = []
        for series in timeline.series_in_range:
            metric, dirty = series.metric, timeline.dirty[series.places].tolist()
            points += map(
                Point,
                names[series.places].tolist(),
                repeat(metric.name),
                series.listed(series.values),
                repeat(metric.unit),
                dirty,
            )
        changes = [
            each
            for series, own in zip(timeline.series, steps, strict=True)
            for each in listed_steps(timeline, series, own)
        ]
        return HistoryReport(
            revisions=timeline.revisions[timeline.start :],
            points=points,
            changes=[step for _, step in sorted(changes, key=lambda each: each[0])],
            marks=find_marks(timeline),
            gaps=timeline.gaps,
            warnings=warnings,
        )


def read_trends(history: History, span: str | None, patterns: Sequence[str], last: int | None) -> Trends:
    timeline = read_timeline(history, span, patterns, last)
    trends = Trends(timeline, [find_steps(timeline, each) for each in timeline.series], history.warnings)
    return _from_its_start(trends) if timeline.start else trends


def _from_its_start(trends: Trends) -> Trends:
    """Of what came before the range, it keeps each series' last point, and what its steps are since."""
    timeline, start = trends.timeline, trends.timeline.start
    steps = [Steps._make(column[each.places >= start] for column in each) for each in trends.steps]
    series, is_kept = [], np.arange(len(timeline.revisions)) >= start
    for each, own in zip(timeline.series, steps, strict=True):
        wanted = each.places >= start
        wanted[np.flatnonzero(~wanted & ~timeline.dirty[each.places])[-1:]] = True
        series.append(each.only(wanted))
        is_kept[series[-1].places] = is_kept[own.since] = True
    place, kept = np.cumsum(is_kept) - 1, np.flatnonzero(is_kept).tolist()
    shortened = replace(
        timeline,
        revisions=[timeline.revisions[at] for at in kept],
        depths=[timeline.depths[at] for at in kept],
        dirty=timeline.dirty[is_kept],
        series=[each._replace(places=place[each.places]) for each in series],
        start=int(is_kept[:start].sum()),
    )
    moved = [each._replace(places=place[each.places], since=place[each.since]) for each in steps]
    return Trends(shortened, moved, trends.warnings)
