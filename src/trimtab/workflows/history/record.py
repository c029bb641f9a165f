"""Records the user's tree as it stands, or past commits."""

from collections.abc import Iterator, Sequence

from trimtab.base.config.budgets import is_shown
from trimtab.base.errors import BuildError, InputError
from trimtab.base.model.history import Commit, Point, Record, Recorded
from trimtab.base.model.progress import Prefixed
from trimtab.workflows.history.checkouts import PAST, current_commit, private_tree, users_tree
from trimtab.workflows.history.context import History
from trimtab.workflows.history.explain import explain_new_steps
from trimtab.workflows.history.measure.checkout import PastTree
from trimtab.workflows.history.measure.parts import Part
from trimtab.workflows.history.measure.take import Taken, Work, take_parts, take_past
from trimtab.workflows.history.timeline import group_gaps


def record(history: History, parts: Sequence[Part]) -> Recorded:
    """What can be measured is kept. Then a slip in the config is raised, or a failure of every build."""
    with users_tree(history) as site:
        commit = current_commit(history)
        if commit.dirty:
            history.warn(f"The tree has uncommitted changes, so it is recorded as {commit.short}.")
        taken = []
        for each in take_parts(site, commit, parts, history.progress):
            if history.repository.resolve("HEAD") != commit.revision.partition("-")[0]:
                raise InputError("HEAD moved while it was being measured.", "Run this again.")
            taken.append(each)
            if not isinstance(each.error, InputError):
                keep(history, each)
    result = summary(history, [each.record for each in taken])
    builds = [each.error for each, part in zip(taken, parts, strict=True) if part.profile]
    for error in (each.error for each in taken):
        if isinstance(error, InputError) or (isinstance(error, BuildError) and all(builds)):
            raise error
    return result


def backfill(
    history: History,
    revisions: Sequence[str],
    parts: Sequence[Part],
    *,
    redo: bool = False,
    retry: bool = False,
    incremental: bool = True,
    cluster: str | None = None,
) -> Recorded:
    """Each part is stored as it is done, so a run that is cut off loses only the one at hand."""
    commits = history.repository.commits(revisions)

    def to_do() -> Work:
        return [(each, own) for each in commits if (own := _missing(history, each, parts, redo, retry))]

    work, records = to_do(), []
    if work and cluster:
        from trimtab.workflows.history.cluster import on_cluster

        records = [keep(history, each) for each in on_cluster(history, cluster, work, incremental)]
    elif work:
        with private_tree(history, PAST, incremental=incremental) as tree:
            work = to_do()  # a run that this one waited for may have done some
            records = [keep(history, each) for each in _here(history, tree, work)]
    if len(work) > 1 and not any(each.values for each in records):
        history.warn(
            "No commit built. If the config or a missing package is the cause, mend it and pass --retry."
        )
    result = summary(history, records)
    result.skipped = len(commits) - len(work)
    return result


def _missing(history: History, commit: Commit, parts: Sequence[Part], redo: bool, retry: bool) -> list[Part]:
    done = {
        (each.part, each.plan) for each in history.store.records(commit.revision) if not (retry and each.gap)
    }
    return [part for part in parts if redo or (part.name, part.plan) not in done]


def _here(history: History, tree: PastTree, work: Work) -> Iterator[Taken]:
    for number, (commit, parts) in enumerate(history.progress.counting_down(work), 1):
        progress = Prefixed(history.progress, f"[{number}/{len(work)}] {commit.short}")
        yield from take_past(tree, commit, parts, progress)


def keep(history: History, taken: Taken) -> Record:
    """A gap never takes the place of numbers."""
    new = taken.record
    with history.store.transaction():
        old = history.store.record(new.commit.revision, new.part)
        if not (new.gap and old and old.values and not new.commit.dirty):
            history.store.add(new, taken.blobs)
        elif old.plan != new.plan:  # so that the next run doesn't try it again
            old.plan = new.plan
            history.store.add(old, {})
    for warning in taken.warnings:
        history.warn(warning)
    if new.gap:
        history.warn(f"{new.commit.short} is a gap: {new.gap}")
    return new


def summary(history: History, records: Sequence[Record]) -> Recorded:
    explain_new_steps(history, {each.commit.revision for each in records})
    return Recorded(
        revisions=list(dict.fromkeys(each.commit for each in records)),
        points=[
            Point(
                each.commit.revision,
                metric.name,
                int(value) if value.is_integer() else value,
                metric.unit,
                each.commit.dirty,
            )
            for each in records
            for metric, value in zip(each.metrics, each.values, strict=True)
            if is_shown(metric.name, history.config)
        ],
        gaps=group_gaps((each.commit.revision, each.part, each.gap) for each in records if each.gap),
        warnings=history.warnings,
    )
