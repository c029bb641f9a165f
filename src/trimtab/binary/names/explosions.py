"""Each reference back to an earlier part can double a name, so 400 bytes can demangle to terabytes.

LLVM's demanglers set no limit. So let the references in a few at a time, and watch the size.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from math import log2

SAFE_LENGTH = 160

_LONGEST = 16384  # LLVM's demangler recurses as deep as a name nests
_MOST_DOUBLINGS = 16
_MOST_OUTPUT = 1 << 16
_SUBSTITUTION = r"S([0-9A-Z]{1,3})_"
_BACK_REFERENCE = r"B[0-9a-zA-Z]{0,3}_"


def would_explode(name: str, read: Callable[[str], str | None]) -> bool:
    if len(name) > _LONGEST:
        return True
    if name.count("_") <= _MOST_DOUBLINGS:
        return False
    trials = _rust_trials(name) if name.startswith("_R") else _cpp_trials(name)
    return any(len(read(trial) or "") > _MOST_OUTPUT for trial in trials)


def _cpp_trials(name: str) -> Iterator[str]:
    if len(references := re.findall(_SUBSTITUTION, name)) <= _MOST_DOUBLINGS:
        return
    counts, doublings = Counter(int(each, 36) for each in references), 0.0
    for number in sorted(counts):
        doublings += log2(1 + counts[number])
        if doublings > _MOST_DOUBLINGS:
            yield _cut_substitutions(name, number)
            doublings = log2(1 + counts[number])


def _cut_substitutions(name: str, first: int) -> str:
    """Later ones point at an early part. Lengths are kept, since a match may lie within an identifier."""
    return re.sub(
        _SUBSTITUTION, lambda each: each[0] if int(each[1], 36) < first else f"S{'0' * len(each[1])}_", name
    )


def _rust_trials(name: str) -> Iterator[str]:
    starts = [each.start() for each in re.finditer(_BACK_REFERENCE, name)][_MOST_DOUBLINGS::_MOST_DOUBLINGS]
    plain = re.sub(_BACK_REFERENCE, _stand_in, name) if starts else name
    return (name[:start] + plain[start:] for start in starts)


def _stand_in(reference: re.Match[str]) -> str:
    """A crate's name, or after K a constant, of the same length."""
    letters, is_constant = len(reference[0]) - 2, reference.string[reference.start() - 1] == "K"
    return f"j{'1' * letters}_" if is_constant else f"C{letters}{'x' * letters}"
