"""What each option costs, from the cells that differ in it alone."""

from collections.abc import Sequence

from trimtab.base.config.footprint import CellPlan
from trimtab.base.model.footprint import Cell, OptionCost


def option_costs(plans: Sequence[CellPlan], cells: Sequence[Cell]) -> list[OptionCost]:
    """Each value of an axis is set against the first."""
    sizes = {
        tuple(plan.coordinates.values()): (cell.added_bytes, cell.unpadded_bytes)
        for plan, cell in zip(plans, cells, strict=True)
        if cell.added_bytes is not None and cell.unpadded_bytes is not None and cell.runs is not False
    }
    costs = []
    for number, axis in enumerate(plans[0].coordinates):
        first, *others = dict.fromkeys(plan.coordinates[axis] for plan in plans)
        for value in others:
            pairs = [
                (own, sizes[twin])
                for key, own in sizes.items()
                if key[number] == value and (twin := (*key[:number], first, *key[number + 1 :])) in sizes
            ]
            if pairs:
                added, unpadded = (sorted(own[each] - other[each] for own, other in pairs) for each in (0, 1))
                costs.append(
                    OptionCost(axis, value, first, added[0], added[-1], unpadded[0], unpadded[-1], len(pairs))
                )
    return costs
