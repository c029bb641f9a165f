"""The evidence that `ship` needs. Each check says what it found, or what to add."""

from collections.abc import Iterator, Mapping, Sequence

from trimtab.base.errors import some_of
from trimtab.base.model.evaluation import ProfileVerdict, SuiteSummary, Thresholds, VerdictCheck, percent
from trimtab.base.model.timing import Comparison
from trimtab.workflows.evaluate.thresholds import Evidence, rises

NOT_TIMED = "No benchmark timed it."


def check_ran(verdict: ProfileVerdict, changed: Mapping[str, int]) -> VerdictCheck:
    """`changed` has the loaded bytes of each shipped file that differs from the baseline's."""
    if not changed:
        return VerdictCheck("ran", "passed", "No file that ships differs from the baseline's.")
    tested = changed.keys() & set(verdict.tests.ran if verdict.tests else ())
    if unrun := sorted(changed.keys() - tested - {file for each in verdict.outputs for file in each.ran}):
        step = "Add one that does, or name only what ships in 'artifacts'."
        return VerdictCheck("ran", "unmet", f"No test or benchmark was seen to run {some_of(unrun)}. {step}")
    share = sum(map(changed.__getitem__, tested)) / max(1, sum(changed.values()))
    tests = f" The tests loaded files that hold {share:.0%} of those bytes." if tested else ""
    if verdict.tests and not tested:
        same = "link the same objects into programs of their own" if verdict.tests.vouches else "ran none"
        tests = f" That was in a benchmark: the tests {same}."
    return VerdictCheck(
        "ran", "passed", f"Every file that it changes ran as it ships: {some_of(changed)}.{tests}"
    )


def check_tests(tests: SuiteSummary | None) -> VerdictCheck:
    if not tests:
        return VerdictCheck(
            "tests", "passed", "The baseline passes no test, so only the output vouches for it."
        )
    if tests.broken:
        absent = "them" if tests.absent == tests.broken else some_of(tests.absent)
        lost = f" It skips or lacks {absent}." if tests.absent else ""
        finding = f"It breaks {len(tests.broken)} test(s) that the baseline passes: {some_of(tests.broken)}."
        return VerdictCheck("tests", "failed", finding + lost)
    if masked := tests.masked:
        finding = (
            f"Its expectations excuse {len(masked)} test(s) that the baseline passes: {some_of(masked)}."
        )
        return VerdictCheck("tests", "unmet", finding)
    if not (tests.passed and tests.vouches):
        step = 'Add one that does, or set runner = "none" under [tests] to rest on the output alone.'
        return VerdictCheck("tests", "unmet", f"No passing test was seen to run the code that ships. {step}")
    idle = f" Of those, {len(tests.idle)} ran other code." if tests.idle else ""
    return VerdictCheck(
        "tests", "passed", f"It passes {tests.passed} test(s), and loses none of the baseline's.{idle}"
    )


def check_output(verdict: ProfileVerdict, changed: Mapping[str, int]) -> VerdictCheck:
    for each in verdict.outputs:
        if each.outcome == "failed":
            return VerdictCheck(
                "output", "failed", f"It breaks the benchmark '{each.benchmark}': {each.detail}"
            )
        if each.outcome == "changed":
            finding = f"It changes the output of '{each.benchmark}': {each.detail} ('mask' can allow that)."
            return VerdictCheck("output", "failed", finding)
    if not verdict.outputs:
        return VerdictCheck("output", "unmet", NOT_TIMED)
    same = [each for each in verdict.outputs if each.outcome == "same" and each.vouches]
    doubts = [each for each in verdict.outputs if each.differs or (each.detail and not same)]
    if doubts:
        return VerdictCheck(
            "output", "unmet", f"The output of '{doubts[0].benchmark}' is unchecked: {doubts[0].detail}."
        )
    compared = {file for each in same for file in each.ran}.union(verdict.tests.ran if verdict.tests else ())
    if unchecked := sorted(
        {file for each in verdict.outputs for file in each.ran} & changed.keys() - compared
    ):
        step = "Add a test, or a benchmark whose output is compared."
        return VerdictCheck("output", "unmet", f"Nothing checks what {some_of(unchecked)} computes. {step}")
    if same:
        return VerdictCheck(
            "output", "passed", f"It is the baseline's for {some_of(each.benchmark for each in same)}."
        )
    if verdict.tests and verdict.tests.vouches:
        return VerdictCheck(
            "output", "passed", "No benchmark's output is for comparing, so the tests check its results."
        )
    return VerdictCheck("output", "unmet", "No output was compared. Add a benchmark that prints its result.")


def check_size(evidence: Sequence[Evidence]) -> VerdictCheck:
    """The last of `evidence` is against the baseline."""
    size = evidence[-1].size
    if size.problem and evidence[-1].is_smaller:
        return VerdictCheck("size", "unmet", f"Its saving can't be told from its linker's. {size.problem}")
    return VerdictCheck("size", "passed", size.in_full())


def check_time(verdict: ProfileVerdict, evidence: Sequence[Evidence], thresholds: Thresholds) -> VerdictCheck:
    aside = some_of(each.name for each in verdict.comparisons if each.set_aside)
    gone = (
        f"Next to nothing is left of the time of {aside}, which is set aside: its work may be optimised away."
    )
    counted = [comparison for each in evidence for comparison in each.comparisons]
    if not all(each.comparisons for each in evidence):
        return VerdictCheck("time", "unmet", f"{gone} Have it use its results." if aside else NOT_TIMED)
    timed = {each.benchmark for each in counted}
    if unseen := [each.benchmark for each in verdict.outputs if each.benchmark in timed and not each.vouches]:
        step = "Have it start a program from {build}."
        return VerdictCheck("time", "unmet", f"'{unseen[0]}' could not be seen to run this build. {step}")
    single = next((each for each in counted if each.layouts == 1), None)
    if not single:
        finding = f"It was timed across {min(each.layouts for each in counted)} or more layouts."
    else:
        finding = (
            f"It was timed in one layout, whose luck is in the interval. {single.one_layout or ''}".strip()
        )
        if thresholds.confirm_under and not all(each.is_smaller for each in evidence):
            return VerdictCheck(
                "time", "unmet", f'{finding} To trust that, set confirm_under = "0%" under [decision].'
            )
    return VerdictCheck("time", "passed", f"{finding} {gone}" if aside else finding)


def check_costs(
    evidence: Sequence[Evidence], knob_costs: Sequence[str], thresholds: Thresholds
) -> VerdictCheck:
    shown = (
        text for each in evidence for found in each.comparisons for _, text in shown_rises(found, thresholds)
    )
    if costs := list(dict.fromkeys([*knob_costs, *_ram_rise(evidence[-1], thresholds), *shown])):
        return VerdictCheck("costs", "unmet", " ".join(costs[:3]))
    if not all(each.comparisons for each in evidence):
        return VerdictCheck("costs", "unmet", NOT_TIMED)
    return VerdictCheck(
        "costs", "passed", "No rise past its limit was shown in the other clock or in peak memory."
    )


def _ram_rise(evidence: Evidence, thresholds: Thresholds) -> Iterator[str]:
    ours, theirs = evidence.size.ram or (0, 0)
    if ours > theirs * (1 + thresholds.max_memory):
        yield f"It raises the static RAM from {theirs:,} to {ours:,} bytes, over 'max_memory'."


def check_training(verdict: ProfileVerdict) -> VerdictCheck:
    training = verdict.training
    if lost := [*(training.lost if training else ()), *(each for file in verdict.bolt for each in file.lost)]:
        step = "Let it exit, or stop it with SIGTERM."
        return VerdictCheck(
            "training", "unmet", f"Training lost the counts of {some_of(dict.fromkeys(lost))}. {step}"
        )
    if training:
        return VerdictCheck(
            "training", "passed", f"It reached {training.reached_share:.0%} of the functions in scope."
        )
    return VerdictCheck("training", "passed", "No counts were lost." if verdict.bolt else "It needs none.")


def shown_rises(comparison: Comparison, thresholds: Thresholds) -> Iterator[tuple[str, str]]:
    """Each with the key of its limit."""
    for what, key, change in rises(comparison, thresholds):
        if change.low > 1:
            rise = percent(change.ratio - 1)
            yield key, f"It raises the {what} of {comparison.name} by {rise}, over '{key}'."
