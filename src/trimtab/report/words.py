"""Figures in words, the same in every report."""

import shlex
from pathlib import Path

from trimtab.base.errors import some_of
from trimtab.base.model.advice import Advice
from trimtab.base.model.builds import Artifact, ProfileBuild
from trimtab.base.model.evaluation import Evaluation, ProfileVerdict
from trimtab.base.model.timing import Comparison
from trimtab.base.model.tuning import Tuning

NOTHING = "–"
_MOST_TIMES = 2


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def change(ratio: float) -> str:
    percent = round((ratio - 1) * 100, 1)
    return f"{percent:+.1f}%" if percent else "0.0%"


def duration(seconds: float) -> str:
    if seconds >= 99.5:
        return f"{round(seconds) // 60} min {round(seconds) % 60} s"
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size * 0.9995:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-9:.3g} ns"


def memory(count: int) -> str:
    return f"{count / 2**30:.1f} GiB" if count >= 2**30 else f"{count / 2**20:.1f} MiB"


def interval(comparison: Comparison) -> str:
    return f"{change(comparison.low)} to {change(comparison.high)}"


def timing(comparison: Comparison) -> str:
    span = "emulated: no evidence" if comparison.emulated else interval(comparison)
    return f"{change(comparison.ratio)} ({span})"


def outcome(comparison: Comparison) -> str:
    if comparison.set_aside:
        return "set aside: its work is gone"
    return f"{comparison.outcome}, " + (
        f"across {comparison.layouts} layouts" if comparison.layouts > 1 else "in one layout"
    )


def timing_of_builds(comparison: Comparison) -> str:
    """A build stands for all its layouts, so it is said when the interval does not."""
    if comparison.set_aside:
        return outcome(comparison)
    text = timing(comparison)
    return f"{text[:-1]}, one layout)" if comparison.layouts == 1 and not comparison.emulated else text


def size(profile: ProfileVerdict) -> list[str]:
    """The bytes that ship and their change, and then the change that counts if that is another."""
    if profile.status != "built":
        return [NOTHING]
    lines, ratio = (
        [f"{profile.shipped_bytes:,}"],
        profile.loaded_ratio if profile.is_firmware else profile.size_ratio,
    )
    if profile.decision and ratio is not None:
        shipped, credited = change(ratio), change(profile.credited_ratio or ratio)
        lines = [f"{lines[0]} ({shipped})", *([f"credited: {credited}"] if credited != shipped else [])]
    if profile.is_firmware:
        return [f"flash {lines[0]}", *lines[1:], f"RAM {profile.total_memory_bytes:,}"]
    return lines


def artifact_size(artifact: Artifact, profile: ProfileBuild) -> str:
    if profile.is_firmware:
        flash, ram = artifact.loaded_bytes, artifact.memory_bytes
        return f"{flash:,} bytes of flash and {ram:,} of RAM, in a file of {artifact.bytes:,}"
    loaded = "" if artifact.loaded_bytes is None else f", {artifact.loaded_bytes:,} loaded"
    return f"{artifact.bytes:,} bytes{loaded}"


def tests(profile: ProfileVerdict) -> str:
    if not profile.tests:
        return NOTHING
    broken = f", {len(profile.tests.broken)} broken" if profile.tests.broken else ""
    masked = f", {len(profile.tests.masked)} excused" if profile.tests.masked else ""
    idle = f", {len(profile.tests.idle)} of other code" if profile.tests.idle else ""
    return f"{profile.tests.passed}/{profile.tests.total}{broken}{masked}{idle}"


def build_time(profile: ProfileBuild) -> str:
    return duration(max(profile.build_seconds, 0.001)) if profile.status == "built" else NOTHING


def standing(profile: ProfileVerdict) -> str:
    return profile.decision or ("baseline" if profile.status == "built" else profile.status)


def times(profile: ProfileVerdict) -> list[str]:
    """A line for each benchmark: the baseline's own time, or a profile's change."""
    if not profile.decision:
        lines = {each.name: duration(each.judged.median) for each in profile.measurements}
    else:
        lines = {each.name: timing_of_builds(each) for each in profile.comparisons}
    return [f"{name}: {text}" if len(lines) > 1 else text for name, text in lines.items()] or [NOTHING]


def brief_times(profile: ProfileVerdict) -> list[str]:
    """Of many benchmarks, only the best and the worst."""
    if len(lines := times(profile)) <= _MOST_TIMES:
        return lines
    ranked = sorted((each for each in profile.comparisons if not each.set_aside), key=lambda each: each.ratio)
    ends = zip(("best", "worst"), ranked[:1] + ranked[-1:], strict=False)
    return [f"{len(lines)} benchmarks", *(f"{end}: {timing_of_builds(each)}" for end, each in ends)]


def summary_row(profile: ProfileVerdict, *, brief: bool = False) -> list[str]:
    return [
        profile.name,
        standing(profile),
        "\n".join(size(profile)),
        "\n".join(brief_times(profile) if brief else times(profile)),
        tests(profile),
        build_time(profile),
    ]


def what_changes_are_against(evaluation: Evaluation) -> str:
    twice = [
        f" {each.name} starts from {each.reference}, and must pay against both: "
        "its reason names the one that decided."
        for each in evaluation.profiles
        if each.decision and each.reference not in (None, evaluation.baseline)
    ]
    return f"Each change in the table is against {evaluation.baseline}.{''.join(twice)}"


def flags(profile: ProfileBuild) -> dict[str, str]:
    """What was added to the project's own flags, by step."""
    added = profile.flags
    steps = {"configure": added.configure, "compile": added.compile, "link": added.link, "BOLT": added.bolt}
    return {step: shlex.join(words) for step, words in steps.items() if words}


def markdown_path(result: Evaluation | Tuning | Advice) -> Path:
    return Path(result.report).with_name("report.md")


def headline(evaluation: Evaluation) -> str:
    if evaluation.recommended == evaluation.baseline:
        return f"Keep {evaluation.baseline}."
    chosen = next(each for each in evaluation.profiles if each.name == evaluation.recommended)
    return (
        f"Use {chosen.name}, with {some_of(chosen.settings)}." if chosen.settings else f"Use {chosen.name}."
    )


def all_comparisons(evaluation: Evaluation) -> list[tuple[str, str, Comparison]]:
    """Each comparison, with its profile and the profile that it is against."""
    return [
        (profile.name, against or "", comparison)
        for profile in evaluation.profiles
        for against, found in (
            (evaluation.baseline, profile.comparisons),
            (profile.reference, profile.reference_comparisons),
        )
        for comparison in found
    ]


def all_warnings(evaluation: Evaluation) -> list[str]:
    own = [
        f"{each.name}: {text}" for each in evaluation.profiles for text in (*each.shortfalls, *each.warnings)
    ]
    return [*evaluation.warnings, *own]


def setting(evaluation: Evaluation) -> str:
    machine = evaluation.machine
    return f"{machine.processor}, {machine.cores} cores, {memory(machine.memory_bytes)}; {machine.system}"


def when_to_tune(evaluation: Evaluation) -> str | None:
    """Knobs do most for a project that a built-in profile already moves."""
    limits = evaluation.thresholds
    usable = [each for each in evaluation.profiles if each.decision not in (None, "reject")]
    is_fast = any(
        each.outcome == "faster" and not each.set_aside and 1 - each.ratio >= limits.min_gain
        for profile in usable
        for each in profile.comparisons
    )
    is_small = any(1 - (each.credited_ratio or 1.0) >= limits.min_gain for each in usable)
    goals = {"size": (is_small, "a smaller"), "speed": (is_fast, "a faster")}
    steps = [f"'trimtab tune --goal {goal}' for {kind} one" for goal, (pays, kind) in goals.items() if pays]
    return (
        f"This project's flags matter, so a better build is likely. Try {', or '.join(steps)}."
        if steps
        else None
    )
