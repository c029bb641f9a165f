"""Finds the commit behind a step, in about log2 N builds."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache

from trimtab.base.config.budgets import matches, names_metric
from trimtab.base.errors import BuildError, InputError, did_you_mean
from trimtab.base.model.history import Commit, Culprit, Record, Recorded, Setting
from trimtab.base.model.progress import Prefixed
from trimtab.base.model.workload import Benchmark
from trimtab.workflows.history.checkouts import BASE, PAST, private_tree
from trimtab.workflows.history.context import History
from trimtab.workflows.history.measure.build_cache import BuildCache
from trimtab.workflows.history.measure.checkout import PastTree
from trimtab.workflows.history.measure.pairing import time_pair
from trimtab.workflows.history.measure.parts import Part
from trimtab.workflows.history.measure.take import take_past
from trimtab.workflows.history.record import keep, summary

Probe = Callable[[int], float | None]  # a commit's value by its place in the line; None if it doesn't build


def bisect(
    history: History, revisions: Sequence[str], parts: Sequence[Part], pattern: str | None
) -> Recorded:
    """`revisions` are those that may be the cause, so the search starts from the one before."""
    repository = history.repository
    commits = repository.commits(revisions)
    if commits[0].parent and repository.find(commits[0].parent):
        commits[:0] = repository.commits([commits[0].parent])
    records: list[Record] = []
    with ExitStack() as stack:
        tree = stack.enter_context(private_tree(history, PAST))
        timed = [
            each
            for each in parts
            if isinstance(each.subject, Benchmark)
            and pattern
            and pattern.startswith("time/")
            and each.may_hold(pattern)
        ]
        if timed:
            metric, unit, probe = _time_probe(history, stack, tree, commits, timed[0], pattern or "")
        else:
            metric, unit, probe = _size_probe(history, tree, commits, parts, pattern or "size/*", records)
        found = find_step(len(commits), probe)
    result = summary(history, records)
    if not found:
        history.warn(f"{metric} is no different at the two ends of the range, so there is no step to find.")
        return result
    low, high, before, after = found
    result.culprit = Culprit(
        revision=commits[high].revision,
        title=commits[high].title,
        metric=metric,
        before=before,
        after=after,
        unit=unit,
        suspects=[each.revision for each in commits[low + 1 : high]],
    )
    return result


def find_step(count: int, probe: Probe) -> tuple[int, int, float, float] | None:
    """Follows the half that holds more of the change. Gives the commits either side, and their values."""
    probe = cache(probe)

    def first_built(places: Sequence[int]) -> tuple[int, float] | None:
        return next(((place, value) for place in places if (value := probe(place)) is not None), None)

    end, start = first_built(range(count)[::-1]), first_built(range(count))
    if not (start and end) or start[1] == end[1]:
        return None
    sign = 1 if end[1] > start[1] else -1
    while middle := first_built(_from_the_middle(start[0], end[0])):
        if sign * (middle[1] - start[1]) > sign * (end[1] - middle[1]):
            end = middle
        else:
            start = middle
    return start[0], end[0], start[1], end[1]


def _from_the_middle(start: int, end: int) -> list[int]:
    return sorted(range(start + 1, end), key=lambda at: abs(2 * at - start - end))


def _size_probe(
    history: History,
    tree: PastTree,
    commits: list[Commit],
    parts: Sequence[Part],
    pattern: str,
    taken: list[Record],
) -> tuple[str, str, Probe]:
    """It follows the metric that moved most. A stored record serves if it has today's toolchain."""
    chosen = [part for part in parts if part.may_hold(pattern) and not isinstance(part.subject, Benchmark)]
    if not chosen:
        raise InputError(
            f"No metric matches '{pattern}'.", did_you_mean(pattern, (each.name for each in parts))
        )
    today: dict[str, Setting] = {}

    @cache
    def measured(place: int, part: int) -> Record:
        commit, wanted = commits[place], chosen[part]
        old = history.store.record(commit.revision, wanted.name)
        if (
            old
            and old.plan == wanted.plan
            and wanted.name in today
            and old.setting.builds_like(today[wanted.name])
        ):
            return old
        (new,) = take_past(tree, commit, [wanted], Prefixed(history.progress, commit.short))
        taken.append(new.record if old and old.values else keep(history, new))
        if not new.record.gap:
            today[wanted.name] = new.record.setting
        return new.record

    moves, places = [], range(len(commits))
    for part in range(len(chosen)):
        end, start = (
            next((each for at in order if (each := measured(at, part)).values), None)
            for order in (places[::-1], places)
        )
        for metric, after in zip(end.metrics, end.values, strict=True) if end else ():
            before = start.value(metric.name) if start else None
            if metric.exact and names_metric(metric.name, pattern) and before is not None:
                moves.append((abs(after - before) / (abs(before) or 1), metric.name, metric.unit, part))
    if not moves:
        raise BuildError(
            f"No exact metric that matches '{pattern}' was measured at both ends.",
            "Check the range and --metric.",
        )
    _, name, unit, part = max(moves)
    return name, unit, lambda place: measured(place, part).value(name)


def _time_probe(
    history: History, stack: ExitStack, tree: PastTree, commits: list[Commit], part: Part, pattern: str
) -> tuple[str, str, Probe]:
    """A commit's value is its time over that of the range's start, in a pair, or 1 if no change shows."""
    assert part.profile is not None
    assert isinstance(part.subject, Benchmark)
    profile, benchmark, first = part.profile, part.subject, commits[0]
    site = stack.enter_context(private_tree(history, BASE)).at(first.revision)
    base = stack.enter_context(BuildCache(site, part, Prefixed(history.progress, first.short)))
    base.built(profile)

    @cache
    def ratios(place: int) -> dict[str, float]:
        try:
            with BuildCache(
                tree.at(commits[place].revision), part, Prefixed(history.progress, commits[place].short)
            ) as builds:
                found = time_pair(builds, base, profile, benchmark)
        except (BuildError, InputError) as error:
            history.warn(f"{commits[place].short} was passed over: {error.message}")
            return {}
        return {
            f"time/{profile}/{each.name}": each.ratio if each.outcome in ("faster", "slower") else 1.0
            for each in found
        }

    last = next(filter(None, map(ratios, range(len(commits) - 1, 0, -1))), {})
    names = [name for name in last if matches(name, pattern) or pattern == part.name]
    metric = max(names, key=lambda name: abs(last[name] - 1), default=part.name)
    return metric, "ratio", lambda place: ratios(place).get(metric) if place else 1.0
