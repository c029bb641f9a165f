"""Chooses among the measured options."""

from collections.abc import Sequence

from trimtab.base.model.rank import ModelOption

_CHEAPER = 0.95  # of the time or the bytes; less of a gain is not worth any quality


def recommend(options: Sequence[ModelOption]) -> tuple[ModelOption | None, str]:
    """With the reason. Less work counts for nothing unless it shows in the time."""
    good = [each for each in options if each.meets_budget]
    if not good:
        return None, "No option is shown to be within the budget."
    if faster := [each for each in good if each.speed.outcome == "faster" and each.time_ratio < _CHEAPER]:
        fastest = min(faster, key=lambda each: each.time_ratio)
        best = _smallest([each for each in faster if each.speed.low <= fastest.speed.high])
        if best is fastest:
            return best, "It is the fastest option within the budget."
        why = "smaller" if best.bytes < _CHEAPER * fastest.bytes else "closer to the model"
        return best, f"It is within the budget, not shown to be slower than the fastest option, and {why}."
    if smaller := [each for each in good if each.bytes_ratio < _CHEAPER and each.speed.outcome != "slower"]:
        return _smallest(smaller), (
            "It is within the budget and smaller than the model. It is not shown to be slower, and no "
            "option within the budget is shown to be over 5% faster."
        )
    return None, "Each option within the budget is slower than the model, or is not shown to save over 5%."


def _smallest(options: Sequence[ModelOption]) -> ModelOption:
    """Of those that are about as small, the best."""
    least = min(each.bytes for each in options)
    return max(
        (each for each in options if _CHEAPER * each.bytes <= least),
        key=lambda each: (each.quality or 0.0, each.cosine or 0.0),
    )
