"""Chooses among the measured options."""

from collections.abc import Sequence

from trimtab.base.model.rank import ModelOption

_SMALLER = 0.95  # of the bytes; less of a gain is not worth a changed model


def recommend(options: Sequence[ModelOption]) -> tuple[ModelOption | None, str]:
    """With the reason. Less work counts for nothing unless it shows in the time."""
    good = [each for each in options if each.meets_budget]
    if not good:
        return None, "No option is shown to be within the budget."
    if faster := [each for each in good if each.speed.outcome == "faster" and each.time_ratio < _SMALLER]:
        fastest = min(faster, key=lambda each: each.time_ratio)
        tied = [each for each in faster if each.speed.low <= fastest.speed.high]
        best = min(tied, key=lambda each: each.bytes)
        if best is fastest:
            return best, "It is the fastest option within the budget."
        return best, f"It is within the budget, smaller than {fastest.method}, and not shown to be slower."
    if smaller := [each for each in good if each.bytes_ratio < _SMALLER and each.speed.outcome != "slower"]:
        return min(smaller, key=lambda each: each.bytes), (
            "No option within the budget is shown to be over 5% faster. This is the smallest that is not "
            "shown to be slower."
        )
    return None, "Each option within the budget is slower than the model, or is not shown to save over 5%."
