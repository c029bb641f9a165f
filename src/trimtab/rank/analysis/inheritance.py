"""Finds the sites whose activations have low rank only because an earlier site's outputs do."""

from collections.abc import Collection, Mapping, Sequence

from trimtab.base.model.rank import MatmulSite
from trimtab.rank.analysis.savings import best_lead


def mark_inherited(sites: Sequence[MatmulSite], feeders: Mapping[str, Collection[str | None]]) -> None:
    """`feeders` has, by layer, the nearest layers that feed it. None among them is an input of the model."""
    earlier: list[MatmulSite] = []  # that have a lead
    for site in sites:
        if not (site.lead and site.operands[1:]):
            continue
        if site.lead.kind == "shared" and not best_lead(site.operands, [0.0, 0.0]):
            if (layers := feeders.get(site.layer or "")) is None:
                site.inherits_from = [each.name for each in earlier if _explains(each, site)][-1:]
            elif {*layers} <= {each.layer for each in earlier}:
                site.inherits_from = [each.name for each in earlier if each.layer in layers]
        earlier.append(site)


def _explains(cause: MatmulSite, site: MatmulSite) -> bool:
    """With no graph to go by: its outputs have the width, and its rank, with one for a bias, is enough."""
    assert cause.lead
    assert site.lead
    lhs, rhs = cause.operands
    return site.operands[0].shape[1] in (lhs.shape[0], rhs.shape[1]) and site.lead.rank <= cause.lead.rank + 1
