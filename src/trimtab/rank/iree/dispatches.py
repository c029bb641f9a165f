"""Finds which dispatch each site became, in the program as it is compiled without traces."""

from typing import NamedTuple

from trimtab.rank.iree import mlir
from trimtab.rank.iree.mlir import Operation
from trimtab.rank.iree.sites import recognise

_TAG = "trimtab.site."


class Dispatch(NamedTuple):
    name: str
    packed_op: str | None = None  # mmt4d or batch_mmt4d, if data tiling made it one
    packed_types: tuple[str, ...] = ()


def tag_name(number: int) -> str:
    """For a location, which the compiler hands on to whatever it makes of an operation."""
    return f"{_TAG}{number}"


def tags_of(operation: Operation) -> list[int]:
    return [int(name.removeprefix(_TAG)) for name in mlir.location_names(operation) if name.startswith(_TAG)]


def layer_names(operation: Operation) -> list[str]:
    return [name for name in mlir.location_names(operation) if name and not name.startswith(_TAG)]


def find_dispatches(module: Operation) -> dict[int, Dispatch]:
    """By tag. A site has none if it was folded away, or moved to where the module is loaded."""
    tops = [each for each in mlir.children(module) if each.name != "util.initializer"]
    everything = [each for top in tops for each in mlir.descendants(top)]
    bodies = {
        mlir.text_of(each, "sym_name"): mlir.children(each) for each in everything if each.name == "func.func"
    }
    candidates: list[tuple[int, int, Dispatch]] = []
    for call in (each for each in everything if each.name == "flow.dispatch"):
        name = call.attributes["entry_points"][0].value[-1]
        body = bodies.get(name, [])
        sites = [each for each in body if any(True for _ in recognise(each))]
        dispatch = Dispatch(name)
        if packed := next((each for each in sites if each.name.endswith("mmt4d")), None):
            types = tuple(mlir.static_type(value) for value in list(packed.operands)[:2])
            dispatch = Dispatch(name, packed.name.removeprefix("linalg."), types)
        # Packs and sums of zero points bear a site's tag too. Identical dispatches share a body, whose tags
        # are those of only one of them, so a call's own come first.
        candidates += [(0 if sites else 2, tag, dispatch) for tag in tags_of(call)]
        candidates += [(1 if each in sites else 3, tag, dispatch) for each in body for tag in tags_of(each)]
    found: dict[int, Dispatch] = {}
    for _, tag, dispatch in sorted(candidates, key=lambda each: each[0]):
        found.setdefault(tag, dispatch)
    return found
