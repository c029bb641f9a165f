"""A search's figures in words, the same in every report."""

from collections.abc import Iterator, Mapping

from trimtab.base.errors import some_of
from trimtab.base.model.evaluation import ProfileVerdict, percent
from trimtab.base.model.profile import BASELINE, KnobValue
from trimtab.base.model.tuning import Effect, Tuning, TuningPlan, TuningTrial
from trimtab.report import words
from trimtab.toolchain.knob import COSTS, spelled

JUDGED_HEADER = ["Profile", "Decision", ">Bytes shipped", ">Time (interval)", ">Tests"]
RECIPE_NOTE = "Each is the change from a build without that knob, so they need not add up."
TRIALS_NOTE = "The search chose by these times, which flatters them. Only the judged figures count."


def aim(goal: str, limit: float | None) -> str:
    if limit is None:
        return "the smallest build, however slow"
    if goal == "size":
        return f"the smallest build that takes at most {percent(limit)} more time"
    return f"the fastest build that is at most {percent(limit)} larger"


def aim_of(tuning: Tuning) -> str:
    slowdown = tuning.max_slowdown if tuning.is_timed else None
    return aim(tuning.goal, slowdown if tuning.goal == "size" else tuning.max_growth)


def plan_lines(plan: TuningPlan) -> list[str]:
    minutes = "" if plan.minutes is None else f" and {plan.minutes:g} minutes"
    return [
        f"Find {aim(plan.goal, plan.limit)}, within {words.counted(plan.builds, 'build')}{minutes}.",
        f"Start from the first of these that fits: {', '.join([*plan.starts, BASELINE])}.",
        f"Try, relinks first: {', '.join(plan.knobs) or 'nothing'}.",
        f"Costs that it may pay: {', '.join(plan.allowed) or 'none'}.",
        "Then take out what doesn't pay, and judge the best afresh.",
    ]


def headline(tuning: Tuning) -> str:
    winner = tuning.winner
    if not winner:
        return "Stopped before any build was judged."
    if winner.name == BASELINE:
        return f"Nothing that was tried beats {BASELINE}."
    name = f"{winner.name}, with {some_of(winner.settings)}," if winner.settings else winner.name
    if winner.decision == "ship":
        return f"Use {name.rstrip(',')}."
    step = "offer it as a build option" if winner.decision == "offer" else "write down its recipe"
    return f"{name} is the {'smallest' if tuning.goal == 'size' else 'fastest'} build found: {step}."


def reason(tuning: Tuning) -> str:
    if tuning.winner:
        return tuning.why
    best = next(each for each in tuning.trials if each.name == tuning.best_trial)
    found = f"The best so far is {best.name}, of {best.bytes:,} bytes"
    found += f": {', '.join([knobs(best.knobs), *best.choices])}." if best.knobs or best.choices else "."
    return f"{found} Run the same command to carry on, or add --minutes 0 to judge what there is."


def effort(tuning: Tuning) -> str:
    spent = f"{words.counted(tuning.builds, 'build')} and {words.counted(tuning.relinks, 'relink')}"
    left = f" The budget left no room for: {'; '.join(tuning.untried)}." if tuning.untried else ""
    return f"It looked for {aim_of(tuning)}, in {spent}.{left}"


def knobs(values: Mapping[str, KnobValue]) -> str:
    return ", ".join(name if "." in name else f"{name} = {spelled(value)}" for name, value in values.items())


def judged(tuning: Tuning) -> list[ProfileVerdict]:
    return [tuning.baseline, *tuning.judged] if tuning.baseline else []


def judged_rows(tuning: Tuning) -> list[list[str]]:
    return [words.summary_row(each)[: len(JUDGED_HEADER)] for each in judged(tuning)]


def effect_header(tuning: Tuning) -> list[str]:
    return [*([">Flash"] if _is_firmware(tuning) else [">File", ">Loaded"]), ">Time (interval)", "Note"]


def trial_header(tuning: Tuning) -> list[str]:
    return [
        "Trial",
        "From",
        "Change",
        ">Flash" if _is_firmware(tuning) else ">Bytes",
        ">Time",
        "Outcome",
        "Why",
    ]


def recipe_rows(tuning: Tuning) -> list[list[str]]:
    def note(effect: Effect) -> str:
        is_own = not effect.trials or effect.trials[1] in (
            tuning.best_trial,
            tuning.winner and tuning.winner.name,
        )
        return "" if is_own else f"From {effect.trials[0]} to {effect.trials[1]}, and not on the winner."

    return [[knobs({each.knob: each.value}), *_effect(tuning, each, note(each))] for each in tuning.recipe]


def withheld_rows(tuning: Tuning) -> list[list[str]]:
    meanings = {str(name): f"It {text}." for name, text in COSTS.items()}
    return [
        [each.cost, knobs(each.knobs), *_effect(tuning, each, meanings[each.cost])]
        for each in tuning.withheld
    ]


def left_out_rows(tuning: Tuning) -> list[list[str]]:
    claim = "The gain" if tuning.goal == "speed" else "The limit on time"
    notes = {True: f"{claim} holds.", False: f"{claim} is not shown to hold.", None: ""}
    return [[each.run, *_effect(tuning, each, notes[each.holds])] for each in tuning.left_out]


def tables(tuning: Tuning) -> Iterator[tuple[str, list[str], list[list[str]]]]:
    """Those after the recipe: each one's title, header and rows."""
    untrained = [[each.name, each.benchmark, f"{each.share:.0%}"] for each in tuning.untrained]
    found = [
        ("What --allow would add", ["Cost", "Knobs", *effect_header(tuning)], withheld_rows(tuning)),
        (
            f"Against {BASELINE}, trained without one run",
            ["Left out", *effect_header(tuning)],
            left_out_rows(tuning),
        ),
        ("Hot code that training never reached", ["Code", "Benchmark", ">Share of its counts"], untrained),
    ]
    return (each for each in found if each[2])


def trial_row(trial: TuningTrial) -> list[str]:
    size = words.NOTHING if trial.bytes is None else f"{trial.bytes:,}"
    time = words.NOTHING if trial.ratio is None else words.change(trial.ratio)
    return [trial.name, trial.parent * bool(trial.change), trial.change, size, time, trial.outcome, trial.why]


def faults(tuning: Tuning) -> list[str]:
    """A linker that lacks an option is not worth a warning where another serves."""
    served = {"linker", "icf", *(tuning.winner.knobs if tuning.winner else ())}
    return [
        f"{each.change} {'fails' if each.outcome == 'broken' else 'could not be tried'}. {each.why}"
        for each in tuning.trials
        if each.outcome == "broken" or (each.outcome == "skipped" and not served.issuperset(each.at_fault))
    ]


def warnings(tuning: Tuning) -> list[str]:
    winner = tuning.winner
    own = [*winner.shortfalls, *winner.warnings] if winner else []
    return [*tuning.warnings, *(each for each in own if each not in tuning.why)]


def _is_firmware(tuning: Tuning) -> bool:
    return bool(tuning.baseline and tuning.baseline.is_firmware)


def _effect(tuning: Tuning, effect: Effect, note: str = "") -> list[str]:
    changes = [effect.loaded_bytes] if _is_firmware(tuning) else [effect.bytes, effect.loaded_bytes]
    sizes = [words.NOTHING if each is None else f"{each:+,}" for each in changes]
    time = words.NOTHING
    if effect.ratio and effect.low and effect.high:
        time = f"{words.change(effect.ratio)} ({words.change(effect.low)} to {words.change(effect.high)})"
    return [*sizes, time, effect.problem or note]
