"""Gives each profile its decision, and names the one to use."""

from collections.abc import Sequence
from typing import get_args

from trimtab.base.errors import some_of
from trimtab.base.model.evaluation import Decision, ProfileVerdict, Thresholds
from trimtab.base.model.profile import BASELINE, Profile
from trimtab.workflows.evaluate.thresholds import Evidence, apply_thresholds

_BEST_FIRST: tuple[Decision, ...] = get_args(Decision)


def evidence_for(
    verdict: ProfileVerdict, all_verdicts: dict[str, ProfileVerdict], thresholds: Thresholds
) -> list[Evidence]:
    """Against the baseline; for BOLT, against the build that it started from first."""
    references = {BASELINE: verdict.comparisons}
    if verdict.reference:
        references = {verdict.reference: verdict.reference_comparisons} | references
    return [
        Evidence(
            name,
            verdict.total_bytes / max(1, all_verdicts[name].total_bytes),
            [each for each in comparisons if not each.emulated],
            thresholds,
            emulated=any(each.emulated for each in comparisons),
        )
        for name, comparisons in references.items()
    ]


def fault(verdict: ProfileVerdict) -> str | None:
    """Why a profile must be rejected, whatever it gains."""
    if verdict.tests and verdict.tests.broken:
        broken = verdict.tests.broken
        return f"It breaks {len(broken)} test(s) that the baseline passes: {some_of(broken)}."
    for check in verdict.outputs:
        if check.outcome == "failed":
            return f"It breaks the benchmark '{check.benchmark}': {check.detail}"
        if check.outcome == "changed":
            return f"It changes the output of '{check.benchmark}': {check.detail} ('mask' can allow that)."
    return None


def decide(
    profile: Profile, verdict: ProfileVerdict, evidence: Sequence[Evidence], caveats: Sequence[str]
) -> tuple[Decision, str]:
    """`caveats` are facts that keep a profile from being the default."""
    if problem := fault(verdict):
        return "reject", problem
    if profile.asserts:
        return "defer", "It is for diagnosis, and never ships."
    # BOLT must pay against both references. Of equal decisions, max keeps the first: the one against PGO.
    decision, why = max(map(apply_thresholds, evidence), key=lambda weighed: _BEST_FIRST.index(weighed[0]))
    if decision == "ship" and caveats:
        decision, why = "offer", f"{why} But {caveats[0]}"
    if verdict.tests and (masked := verdict.tests.masked):
        decision = "offer" if decision == "ship" else decision
        why += f" Its expectations excuse {len(masked)} test(s) that the baseline passes: {some_of(masked)}."
    if verdict.shortfalls and decision == "defer":
        return decision, f"It did not take full effect, so its worth is unknown. {verdict.shortfalls[0]}"
    return decision, f"{why} {verdict.shortfalls[0]}" if verdict.shortfalls else why


def recommend(verdicts: dict[str, ProfileVerdict], thresholds: Thresholds) -> tuple[str, str]:
    shippable = [each for each in verdicts.values() if each.decision == "ship"]
    beaten = {each.reference for each in shippable}
    shippable = [each for each in shippable if each.name not in beaten]
    if not shippable:
        judged = [each for each in verdicts.values() if each.decision]
        offered = [each.name for each in judged if each.decision == "offer"]
        if not judged:
            return BASELINE, f"No other profile {'could be built' if len(verdicts) > 1 else 'was asked for'}."
        offer = f" Worth a build option: {', '.join(offered)}." if offered else ""
        return BASELINE, f"No profile earns the place of the default build.{offer}"

    times = {each.name: evidence_for(each, verdicts, thresholds)[-1].time_ratio for each in shippable}
    if thresholds.prefer == "speed":  # but a lead that link order could explain doesn't outweigh size
        level = min(times.values()) * (1 + thresholds.confirm_under)
        shippable = [each for each in shippable if times[each.name] <= level]
    best = min(shippable, key=lambda each: (each.total_bytes, times[each.name]))
    return best.name, best.why
