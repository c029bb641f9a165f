"""A verdict's reason, in a sentence or two with the counts behind it."""

import math

from trimtab.base.model.suite import Outcome
from trimtab.base.model.triage import Finding

NOW_BUILDS = "It is listed as failing to build, but builds."

_DOUBTFUL = 0.95


def why(finding: Finding, first: Outcome, on_baseline: Outcome | None) -> str:
    """`first` is its run in the suite."""
    counts, how = finding.counts, f"It {finding.death.text}." if finding.death else ""
    baseline = f", and {counts.baseline} on the baseline" if counts.baseline.runs else ""
    tallies = f"It failed {counts.alone} runs alone{baseline}."
    if finding.verdict == "unexpected-pass":
        return f"It is listed as failing, but passed in the suite and in {counts.alone.runs} runs alone."
    if finding.verdict == "expected":
        return f"{how} It is listed as failing." + ("" if first.failed else f" {tallies}")
    if finding.step == "build":
        return f"{how} The baseline {'builds it' if finding.verdict == 'caused' else 'fails there too'}."
    if not counts.alone.runs:
        if counts.baseline.always:
            return f"{how} It failed {counts.baseline} runs alone on the baseline."
        too = "does not fail" if finding.verdict == "caused" else "fails too"
        return f"{how} It could not be run alone. In one run of the baseline's suite, it {too}."
    if finding.verdict == "parallel":
        there = counts.baseline_beside
        also = f" On the baseline, {there} did." if there.runs else ""
        return f"{how} {tallies} Beside other tests, {counts.beside} reruns failed.{also}"
    if finding.verdict == "caused":
        return f"{how} {tallies} {_sureness(finding)}"
    if not counts.alone.failures:
        beside = f" Beside other tests, {counts.beside} reruns failed." if counts.beside.runs else ""
        return f"{how} That was in the suite: it passed all {counts.alone.runs} runs alone.{beside}"
    theirs = on_baseline.death if on_baseline else None
    if (
        theirs
        and finding.death
        and (theirs.kind, theirs.signal) != (finding.death.kind, finding.death.signal)
    ):
        return f"{how} {tallies} But there it {theirs.text}, so one fault may hide another."
    return f"{how} {tallies}"


def _sureness(finding: Finding) -> str:
    if finding.confidence is None:
        return "The baseline has no such test to compare with."
    sure = f"The profile is the cause with {math.floor(finding.confidence * 1000) / 10:g}% confidence"
    return f"{sure}." if finding.confidence >= _DOUBTFUL else f"{sure}: raise --reruns to be surer."
