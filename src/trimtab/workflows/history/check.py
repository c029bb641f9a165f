"""The CI gate: budgets, growth against the base, and a paired timing of the two builds."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cached_property

from trimtab.base.config.budgets import Budget, is_measure, read_budgets
from trimtab.base.errors import BuildError, InputError, did_you_mean
from trimtab.base.model.history import Commit, GateResult, Record, SizeCheck, TimeCheck
from trimtab.base.model.progress import Prefixed
from trimtab.base.model.workload import Benchmark
from trimtab.workflows.history.checkouts import BASE, current_commit, private_tree, users_tree
from trimtab.workflows.history.context import History
from trimtab.workflows.history.explain import explain, pulled_in
from trimtab.workflows.history.measure.build_cache import BuildCache, BuildCaches
from trimtab.workflows.history.measure.pairing import BaseFails, runs_the_same_code, time_pair
from trimtab.workflows.history.measure.parts import Part, plan_parts
from trimtab.workflows.history.measure.take import Taken, take_part


class _Base:
    """Its stored records where they can be compared, and otherwise a build of it."""

    def __init__(self, history: History, commit: Commit, stack: ExitStack) -> None:
        self.commit, self._history, self._stack = commit, history, stack
        self._blobs: dict[str, bytes] = {}

    @cached_property
    def caches(self) -> BuildCaches:
        site = self._stack.enter_context(private_tree(self._history, BASE)).at(self.commit.revision)
        progress = Prefixed(self._history.progress, f"base {self.commit.short}")
        return self._stack.enter_context(closing(BuildCaches(site, progress)))

    def like(self, part: Part, head: Record) -> Record:
        store = self._history.store
        old = store.record(self.commit.revision, part.name)
        if old and old.plan == part.plan and not old.gap and old.setting.builds_like(head.setting):
            return old
        taken = take_part(self.caches.for_part(part), self.commit, part)
        self._blobs |= {name: taken.blobs[name] for name in taken.record.snapshots.values()}
        if not (old and old.values):
            store.add(taken.record, taken.blobs)
        return taken.record

    def blob(self, name: str) -> bytes | None:
        return self._blobs.get(name) or self._history.store.blob(name)


def check(history: History, base_name: str | None, profiles: Sequence[str], *, times: bool) -> GateResult:
    config, budgets = history.config, read_budgets(history.config)
    named = [each.profile for each in config.budgets if each.profile]
    parts = plan_parts(config, profiles or [*config.history.profiles, *named], times=times)
    timed = [part for part in parts if isinstance(part.subject, Benchmark)]
    weighed = [part for part in parts if part not in timed and _is_gated(part, budgets)]
    notes: list[str] = []
    with ExitStack() as stack:
        site, head = stack.enter_context(users_tree(history)), current_commit(history)
        found = history.repository.base_for(head, base_name)
        base = _Base(history, history.repository.commits([found])[0], stack) if found else None
        if not base:
            notes.append("This is the first commit, so only the limits on size were checked.")
        caches, taken = stack.enter_context(closing(BuildCaches(site, history.progress))), []
        for part in weighed:
            if (each := take_part(caches.for_part(part), head, part)).error:
                raise each.error
            taken.append(each)
            for warning in each.warnings:
                history.warn(warning)
        _check_budgets_apply(history, budgets, taken, whole=not profiles)
        sizes = [
            row
            for part, each in zip(weighed, taken, strict=True)
            for row in _sizes(history, part, each, base, budgets)
        ]
        speeds: list[TimeCheck] = []
        if base:
            for part in timed:
                speeds += _times(
                    history, caches.for_part(part), base.caches.for_part(part), part, len(timed), notes
                )
    if not (budgets or timed):
        history.warn("With no [[budget]] and no benchmark, nothing can fail this check.")
    rows: list[SizeCheck | TimeCheck] = [*sizes, *speeds]
    failures = [failure for each in rows for failure in each.failures]
    return GateResult(
        project=config.name,
        passed=not failures,
        revision=head.revision,
        base=found,
        failures=failures,
        sizes=sizes,
        times=speeds,
        notes=notes,
        warnings=history.warnings,
    )


def _is_gated(part: Part, budgets: Sequence[Budget]) -> bool:
    """Cells and scripts take time, so they are measured only where a budget asks."""
    return part.subject is None or any(part.may_hold(each.pattern) for each in budgets)


def _check_budgets_apply(
    history: History, budgets: Sequence[Budget], taken: Sequence[Taken], whole: bool
) -> None:
    """A misspelt budget must not pass for one that is met."""
    names = [metric.name for each in taken for metric in each.record.metrics if metric.exact]
    for budget in budgets:
        if not any(map(budget.covers, names)):
            if whole:
                raise InputError(
                    f"The budget for '{budget.pattern}' matches no size.", did_you_mean(budget.pattern, names)
                )
            history.warn(f"The budget for '{budget.pattern}' matches no size of these profiles.")


def _sizes(
    history: History, part: Part, head: Taken, base: _Base | None, budgets: Sequence[Budget]
) -> Iterator[SizeCheck]:
    new, old = head.record, base.like(part, head.record) if base else None
    if old and old.gap:
        history.warn(f"Growth was not checked for {part.name}, since the base fails. {old.gap}")
    for metric, value in zip(new.metrics, new.values, strict=True):
        if not metric.exact:
            continue
        name, size, earlier = metric.name, round(value), old.value(metric.name) if old else None
        before, own = (
            None if earlier is None else round(earlier),
            [each for each in budgets if each.covers(name)],
        )
        most = min((each.most for each in own if each.most is not None), default=None)
        allowed = (each.most_growth(before) for each in own) if before is not None else ()
        growth = min((each for each in allowed if each is not None), default=None)
        failures = []
        if most is not None and size > most:
            failures.append(f"{name} is {size:,} bytes, {size - most:,} over its budget of {most:,}.")
        if before is not None and growth is not None and size - before > growth:
            failures.append(f"{name} grew by {size - before:,} bytes, and may grow by {growth:,}.")
        if is_measure(name) and not own:
            continue
        file = f"size/{name.partition('/')[2]}" if is_measure(name) else name
        # A snapshot's diff is of the file's bytes, which say nothing of zero-filled data.
        is_explained = (
            size != before
            and not name.startswith("memory/")
            and file in new.snapshots
            and (file == name or bool(failures))
        )
        theirs = base.blob(old.snapshots.get(file, "")) if base and old and is_explained else None
        yield SizeCheck(
            metric=name,
            bytes=size,
            base_bytes=before,
            max_bytes=most,
            max_growth_bytes=growth,
            failures=failures,
            explanation=explain(head.blobs[new.snapshots[file]], theirs) if theirs else None,
            new_references=pulled_in(head.paths[file], theirs) if theirs and failures else [],
        )


def _times(
    history: History, head: BuildCache, base: BuildCache, part: Part, races: int, notes: list[str]
) -> Iterator[TimeCheck]:
    assert part.profile is not None
    assert isinstance(part.subject, Benchmark)
    limit, unchecked = 1 + history.config.max_slowdown, f"{part.name} was not checked, since the base fails."
    try:
        base.built(part.profile)
    except (BuildError, InputError) as error:
        history.warn(f"{unchecked} {error.message}")
        return
    if runs_the_same_code(head, base, part.profile, part.subject):
        notes.append(f"{part.name} was not timed: its code and data are the base's, byte for byte.")
        return
    try:
        found = time_pair(head, base, part.profile, part.subject, races, limit)
    except BaseFails as error:
        history.warn(f"{unchecked} {error.message}")
        return
    except InputError as error:
        yield TimeCheck(metric=part.name, comparison=None, failures=[f"{part.name} fails: {error.message}"])
        return
    for each in found:
        name, failures = f"time/{part.profile}/{each.name}", []
        if each.outcome == "slower" and each.ratio > limit:
            where = " in one layout" if each.layouts == 1 else ""
            failures.append(
                f"{name} takes {each.ratio - 1:.1%} more time{where}, and may take {limit - 1:.1%} more."
            )
        elif each.high > limit:
            notes.append(f"For {name}, a slowdown of {each.high - 1:.1%} is not ruled out.")
        if each.one_layout:
            notes.append(f"{name} was timed in one layout, whose luck it includes. {each.one_layout}")
        yield TimeCheck(metric=name, comparison=each, failures=failures)
