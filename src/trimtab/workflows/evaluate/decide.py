"""Gives each profile its decision, and names the one to use."""

import math
from collections.abc import Mapping, Sequence
from typing import get_args

from trimtab.base.errors import some_of
from trimtab.base.model.evaluation import CheckName, Decision, LinkerEffect, ProfileVerdict, Thresholds
from trimtab.base.model.profile import BASELINE, Profile
from trimtab.workflows.evaluate.checks import NOT_TIMED
from trimtab.workflows.evaluate.size_credit import size_change
from trimtab.workflows.evaluate.thresholds import Evidence, apply_thresholds

_BEST_FIRST: tuple[Decision, ...] = get_args(Decision)


def evidence_for(
    verdict: ProfileVerdict,
    all_verdicts: dict[str, ProfileVerdict],
    thresholds: Thresholds,
    linker: LinkerEffect | None = None,
) -> list[Evidence]:
    """Against the baseline; for BOLT, against the build that it started from first."""
    references = {BASELINE: verdict.comparisons}
    if verdict.reference:
        references = {verdict.reference: verdict.reference_comparisons} | references
    return [
        Evidence(
            name,
            size_change(verdict, all_verdicts[name], linker if name == BASELINE else None),
            [each for each in comparisons if not (each.emulated or each.set_aside)],
            thresholds,
            emulated=any(each.emulated for each in comparisons),
        )
        for name, comparisons in references.items()
    ]


def decide(profile: Profile, verdict: ProfileVerdict, evidence: Sequence[Evidence]) -> tuple[Decision, str]:
    """Size and time say how far it could go. It ships only if each of its checks is there, and passed."""
    built_with = [f"It is built with {some_of(verdict.settings, 10)}, unlike {BASELINE}."] * bool(
        verdict.settings
    )
    if failed := [each.finding for each in verdict.checks if each.result == "failed"]:
        return "reject", " ".join([*failed, *built_with])
    if profile.asserts:
        return "defer", "It is for diagnosis, and never ships."
    # BOLT must pay against both references. Of equal decisions, max keeps the first: the one against PGO.
    decision, why = max(map(apply_thresholds, evidence), key=lambda weighed: _BEST_FIRST.index(weighed[0]))
    if verdict.shortfalls and decision == "defer":
        why = "It did not take full effect, so its worth is unknown."
    unmet = [each.finding for each in verdict.checks if each.result != "passed"]
    if missing := sorted(set(get_args(CheckName)) - {each.name for each in verdict.checks}):
        unmet.append(f"These checks were not made: {some_of(missing, len(missing))}.")
    sentences = [why, *built_with, *verdict.shortfalls[:1], *(each for each in unmet if each != NOT_TIMED)]
    if aside := [each.name for each in verdict.comparisons if each.set_aside]:
        sentences += [f"That leaves out {some_of(aside)}, whose work is gone."] * bool(
            evidence[-1].comparisons
        )
    return "offer" if decision == "ship" and unmet else decision, " ".join(sentences)


def defer_outdone(
    verdicts: dict[str, ProfileVerdict], thresholds: Thresholds, linkers: Mapping[str, LinkerEffect]
) -> None:
    """A trade of size for speed, or the reverse, is no use where another profile has more of both."""
    usable = [each for each in verdicts.values() if each.decision in ("ship", "offer", "document")]
    found = {
        each.name: evidence_for(each, verdicts, thresholds, linkers.get(each.linker or ""))[-1]
        for each in usable
    }

    def outdoes(rival: ProfileVerdict, verdict: ProfileVerdict) -> bool:
        theirs, ours = found[rival.name], found[verdict.name]
        times = {each.name: each.high for each in theirs.comparisons}
        return (
            theirs.size.credited < ours.size.credited
            and theirs.time_ratio < ours.time_ratio
            and all(times.get(each.name, math.inf) <= each.high for each in ours.comparisons)
            and any(times[each.name] < each.low for each in ours.comparisons)
            and _unmet(rival) <= _unmet(verdict)
            and set(rival.settings) <= set(verdict.settings)
        )

    for verdict in usable:
        ours = found[verdict.name]
        is_trade = ours.slowdown > thresholds.max_slowdown or ours.size.credited > 1 + thresholds.max_growth
        if is_trade and (better := [each.name for each in usable if outdoes(each, verdict)]):
            verb = "is" if len(better) == 1 else "are"
            verdict.decision = "defer"
            verdict.why = f"{ours.describe()}, but {some_of(better)} {verb} both smaller and faster."


def _unmet(verdict: ProfileVerdict) -> set[CheckName]:
    return {each.name for each in verdict.checks if each.result != "passed"}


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

    found = {each.name: evidence_for(each, verdicts, thresholds)[-1] for each in shippable}
    if thresholds.prefer == "speed":  # but a lead that link order could explain doesn't outweigh size
        level = min(each.time_ratio for each in found.values()) * (1 + thresholds.confirm_under)
        shippable = [each for each in shippable if found[each.name].time_ratio <= level]
    best = min(shippable, key=lambda each: (found[each.name].size.credited, found[each.name].time_ratio))
    return best.name, best.why
