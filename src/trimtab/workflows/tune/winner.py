"""Names the winner, from an evaluation that shares no run with the search."""

from collections.abc import Sequence

from trimtab.base.model.evaluation import ProfileVerdict, Thresholds, percent
from trimtab.base.model.timing import Comparison
from trimtab.base.model.tuning import Goal
from trimtab.workflows.evaluate.size_credit import SizeChange, size_change
from trimtab.workflows.evaluate.thresholds import Evidence


def choose_winner(
    goal: Goal,
    judged: Sequence[ProfileVerdict],
    between: Sequence[Comparison],
    limits: Thresholds,
) -> tuple[ProfileVerdict | None, str]:
    """`between` has the times of the first of two over the second's. None stands for the baseline."""
    misses = {each.name: _miss(goal, each, limits) for each in judged}
    fit = [each for each in judged if not misses[each.name]]
    others = [f"{name} {miss}" for name, miss in misses.items() if miss]
    if len(fit) == 2:
        lead = Evidence(fit[1].name, size_change(fit[0], fit[1], None), _counted(between), limits)
        if not _is_lead(goal, lead):
            return fit[1], f"{fit[1].why} The search's best does no better. {lead.describe()}."
        others.append(f"{lead.describe()}.")
    if fit:
        return fit[0], " ".join([fit[0].why, *others])
    return None, " ".join(others or ["No change that was tried paid for itself."])


def _counted(comparisons: Sequence[Comparison]) -> list[Comparison]:
    return [each for each in comparisons if not (each.emulated or each.set_aside)]


def _miss(goal: Goal, verdict: ProfileVerdict, limits: Thresholds) -> str | None:
    """Why it can't win."""
    if verdict.decision in (None, "reject", "defer"):
        standing = {"reject": "is rejected", "defer": "is deferred"}.get(
            verdict.decision or "", "did not build"
        )
        return f"{standing}. {verdict.why}"
    size, comparisons = verdict.credited_ratio or 1.0, _counted(verdict.comparisons)
    time = Evidence("", SizeChange(size, size), comparisons, limits)
    slowdown = max((each.ratio - 1 for each in comparisons), default=0.0)
    if slowdown > limits.max_slowdown:
        allowed = percent(limits.max_slowdown)
        return f"took {percent(slowdown)} more time in new runs, over the {allowed} allowed."
    if size - 1 > limits.max_growth:
        return f"grows by {percent(size - 1)}, over the {percent(limits.max_growth)} allowed."
    if goal == "size":
        return (
            None if size < 1 and 1 - size >= limits.min_gain else f"saves under {percent(limits.min_gain)}."
        )
    if doubt := next(
        (each for each in verdict.checks if each.name == "time" and each.result != "passed"), None
    ):
        return f"has no time that can be trusted. {doubt.finding}"
    is_faster = time.time_ratio < 1 and 1 - time.time_ratio >= limits.min_gain
    return None if is_faster else f"was not shown to save {percent(limits.min_gain)} of the time in new runs."


def _is_lead(goal: Goal, lead: Evidence) -> bool:
    if goal == "size":
        return lead.size.loaded < 1 and (bool(lead.size.ram) or lead.size.file + lead.size.loaded < 2)
    is_smaller = 1 - lead.size.credited >= lead.thresholds.min_gain
    return lead.time_ratio < 1 or (is_smaller and not lead.slowdown)
