"""What a runtime tells the analysis, and what the workflow asks of a runtime."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Protocol

from trimtab.base.model.progress import Progress
from trimtab.base.model.rank import Skipped
from trimtab.rank.arrays.elements import Array
from trimtab.rank.arrays.signature import Signature


@dataclass(frozen=True, eq=False)
class CallPlace:
    """A site in the model. Two with the same name are still two."""

    name: str
    op: str
    dispatch: str | None = None
    layer: str | None = None
    source: str | None = None

    def skipped(self, reason: str) -> Skipped:
        return Skipped(self.name, self.op, self.layer, reason)


@dataclass(frozen=True)
class Capture:
    """One operand of one call.

    Sites that read one tensor in one way give the same `key`. `read` is called only if `version` is new for
    that key, and at once. It gives (matrices, vectors, width), where the width is the dimension that is
    summed: so an RHS comes transposed.
    """

    key: Hashable
    version: Hashable
    is_constant: bool
    type: str
    read: Callable[[], Array]


@dataclass(frozen=True)
class Call:
    place: CallPlace
    operands: Sequence[Capture]  # the LHS and the RHS, or a lone matrix


Listener = Callable[[Call], None]
Runner = Callable[[Sequence[Array]], list[Array]]


class TracedModel(Protocol):
    """A model twice over: as it is, and with its operands captured. Runs raise RunError."""

    signature: Signature
    places: list[CallPlace]  # known once it is built, as are the skipped
    skipped: list[Skipped]

    def build(self, progress: Progress) -> None:
        """The slow part, which waits until the inputs are known to be right."""

    def run_plain(self, values: Sequence[Array]) -> list[Array]: ...

    def run_traced(self, values: Sequence[Array], listener: Listener) -> list[Array]: ...


class RunError(Exception):
    """A runtime refused or failed a call. The caller knows which input it was."""
