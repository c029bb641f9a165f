"""What a rank report says of the options within a quality budget."""

import math

from trimtab.base.model.rank import ModelDecision, ModelOption, RankReport
from trimtab.report.words import NOTHING, change, counted

_NAMES = {"low-rank": "low rank", "int8": "int8", "both": "low rank and int8 together"}


def headline(decision: ModelDecision) -> str:
    budget = (
        f"a score of {decision.min_quality}"
        if decision.min_cosine is None
        else f"a cosine of {decision.min_cosine}"
    )
    if not decision.recommended:
        return f"For {budget}, nothing is recommended."
    return f"For {budget}, use {_NAMES[decision.recommended]}."


def header(decision: ModelDecision) -> list[str]:
    score = [">Score"] if decision.min_cosine is None else []
    return ["Option", *score, ">Cosine", "Budget", ">Work", ">Bytes", ">Time"]


def row(option: ModelOption, decision: ModelDecision) -> list[str]:
    score = [NOTHING if option.quality is None else f"{option.quality:.6g}"]
    speed, least = option.speed, decision.min_cosine
    is_unproven = least is not None and option.cosine is not None and option.cosine >= least
    return [
        option.method,
        *(score if least is None else []),
        _cosine(option.cosine, least),
        "met" if option.meets_budget else "not shown" if is_unproven else "missed",
        change(option.work_ratio),
        change(option.bytes_ratio),
        f"{change(speed.ratio)} ({change(speed.low)} to {change(speed.high)})",
    ]


def _cosine(cosine: float | None, least: float | None) -> str:
    """Rounded down, so that a miss never reads as the budget itself."""
    if cosine is None:
        return NOTHING
    digits = max(4, len(f"{least or 0:.12f}".rstrip("0")) - 1)
    return f"{math.floor(cosine * 10**digits) / 10**digits:.{digits}f}"


def details(report: RankReport, decision: ModelDecision) -> list[str]:
    lines = []
    if report.options and decision.held_out_inputs:
        chosen = (
            "by the score"
            if decision.min_cosine is None
            else f"on {counted(decision.tuning_inputs, 'input')}"
        )
        lines.append(
            f"The cosine is the worst of {counted(decision.held_out_inputs, 'held-out input')}. The factors "
            f"were fitted to {counted(decision.fitting_inputs, 'other')}, and their ranks chosen {chosen}."
        )
    elif report.options:
        lines.append(
            "The cosine is of the input that the factors were fitted to, so it is no evidence for them."
        )
    if decision.original_quality is not None:
        lines.append(f"The model itself scores {decision.original_quality:.6g}.")
    for option in report.options:
        if option.factored:
            lines.append(
                f"The option {option.method} factors {counted(len(option.factored), 'site')}, and saves "
                f"{counted(option.saved_parameters, 'parameter')}."
            )
    if decision.min_cosine is not None:
        lines += [
            f"The option {option.method} does worst on {option.worst_input}."
            for option in report.options
            if not option.meets_budget and decision.held_out_inputs > 1
        ]
    return [*lines, f"The recommended model is in {decision.written}."] if decision.written else lines
