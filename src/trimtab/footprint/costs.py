"""What each option costs, from the cells that differ in it alone."""

from collections.abc import Sequence

from trimtab.config.footprint import CellPlan
from trimtab.model.footprint import Cell, OptionCost


def option_costs(plans: Sequence[CellPlan], cells: Sequence[Cell]) -> list[OptionCost]:
    """Each value of an axis is set against the first."""
    added = {
        tuple(plan.coordinates.values()): cell.added_bytes
        for plan, cell in zip(plans, cells, strict=True)
        if cell.added_bytes is not None
    }
    costs = []
    for number, axis in enumerate(plans[0].coordinates):
        first, *others = dict.fromkeys(plan.coordinates[axis] for plan in plans)
        for value in others:
            differences = [
                size - added[twin]
                for key, size in added.items()
                if key[number] == value and (twin := (*key[:number], first, *key[number + 1 :])) in added
            ]
            if differences:
                costs.append(
                    OptionCost(axis, value, first, min(differences), max(differences), len(differences))
                )
    return costs
