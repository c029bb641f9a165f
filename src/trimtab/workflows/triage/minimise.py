"""Finds a smallest set of things whose removal cures a failure, in few trials."""

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def smallest_cure(items: Sequence[T], cures: Callable[[frozenset[T]], bool]) -> frozenset[T]:
    """All of `items` must cure, and none must not. It takes about log2(len(items)) trials for each one found.

    No item can be dropped from the result. A search finds the cure that ends first in the list, so unless
    every cure needs each of its items, a search from the other end looks for a smaller one.
    """
    found = _search(items, cures)
    if len(found) == 1 or not any(cures(frozenset(items) - {item}) for item in found):
        return found
    return min(found, _search(items[::-1], cures), key=len)


def _search(items: Sequence[T], cures: Callable[[frozenset[T]], bool]) -> frozenset[T]:
    needed: frozenset[T] = frozenset()
    while items:
        fails, passes = 0, len(items)  # lengths of the list's start that are left out as well
        while passes - fails > 1:
            middle = (fails + passes) // 2
            if cures(needed.union(items[:middle])):
                passes = middle
            else:
                fails = middle
        needed, items = needed | {items[fails]}, items[:fails]
        if cures(needed):
            break
    return needed
