"""The share of a site's multiply-adds that low rank could save."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from trimtab.base.model.rank import Lead, Operand


def break_even_rank(rows: int, columns: int) -> float:
    """At this rank, a matrix's two factors are as much work as the matrix."""
    return rows * columns / (rows + columns) if rows and columns else 0.0


def break_even_shared_rank(width: int, vectors: int, others: int, other_is_weight: bool) -> float:
    """Both operands are projected on the subspace, and multiplied there. A weight is projected beforehand."""
    if other_is_weight:
        return break_even_rank(width, others)
    work = vectors * width * others
    return work / (vectors * width + width * others + vectors * others) if work else 0.0


def best_lead(operands: Sequence[Operand], shared_limits: Sequence[float]) -> Lead | None:
    """`shared_limits` has the break-even rank of each operand's shared subspace."""
    if any(operand.nonfinite for operand in operands):
        return None
    leads = []
    for operand, limit in zip(operands, shared_limits, strict=True):
        if not operand.rank_range or not operand.rank_range[1] or "after NaN" in operand.trivial:
            continue
        if operand.kind == "weight":
            rank = operand.rank_range[1]
            leads.append(Lead("weight", operand.role, rank, 1 - rank / break_even_rank(*operand.shape)))
        elif limit and (shared := operand.shared) and shared.held_out_rank is not None:
            rank = max(shared.needed_rank, 1)
            leads.append(Lead("shared", operand.role, rank, 1 - rank / limit))
    return max((lead for lead in leads if lead.saving > 0), key=lambda lead: lead.saving, default=None)


class WeightUse(NamedTuple):
    """A weight at one site."""

    weight: Hashable
    shape: tuple[int, int, int]  # (matrices, vectors, width)
    rank: int | None  # None if the site keeps it whole
    basis: Hashable  # what its factors come from: itself, or an activation

    @property
    def parameters(self) -> int:
        return self.shape[0] * self.shape[1] * self.shape[2]

    @property
    def needed(self) -> int:
        return self.parameters if self.rank is None else self.shape[0] * self.rank * sum(self.shape[1:])


def parameters_of(uses: Iterable[WeightUse]) -> tuple[int, int]:
    """In all, and saved. A weight that sites share counts once, and each form of it that they need does."""
    forms: dict[Hashable, set[WeightUse]] = {}
    for use in uses:
        forms.setdefault(use.weight, set()).add(use)
    sizes = [
        (min(each.parameters for each in same), sum(each.needed for each in same)) for same in forms.values()
    ]
    return sum(whole for whole, _ in sizes), sum(max(0, whole - needed) for whole, needed in sizes)


def one_input_saving(operands: Sequence[Operand]) -> float:
    """As if each activation came already factored. Few rows gain nothing by this measure, as is right."""
    if any(operand.nonfinite for operand in operands):
        return 0.0
    savings = [
        1 - operand.rank_range[1] / break_even_rank(*operand.shape)
        for operand in operands
        if operand.kind == "activation"
        and operand.rank_range
        and operand.rank_range[1]
        and {*operand.trivial} <= {"few rows"}
    ]
    return max([0.0, *savings])
