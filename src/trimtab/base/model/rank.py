"""What `rank` is asked, and what it finds."""

from typing import Literal

from msgspec import Struct

from trimtab.base.model import FORMAT
from trimtab.base.model.timing import Outcome

Role = Literal["LHS", "RHS"]
Runtime = Literal["iree", "onnxruntime"]
Layout = Literal["stack", "filter"]
LeadKind = Literal["weight", "shared"]
Trivial = Literal["all zero", "padding", "repeats", "few rows", "after NaN"]

# Each bucket holds what is above the next edge, up to its own. The last holds only zeros.
BUCKET_EDGES = (1.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 0.0003, 0.0001, 3e-05, 1e-05, 3e-06, 1e-06, 0.0)
DEFAULT_ERROR = 0.05
DEFAULT_SUBSPACE_GIB = 4.0
DEFAULT_CALL_SECONDS = 600.0


class TrialRequest(Struct, frozen=True, kw_only=True):
    sites: list[str] = []  # patterns
    keep: float | None = None
    held_out: list[str] = []
    write: str | None = None


class RankRequest(Struct, frozen=True, kw_only=True):
    file: str
    arguments: list[str] = []  # of one call, as iree-run-module spells them
    inputs: list[str] = []  # files and folders of further calls
    error: float = DEFAULT_ERROR
    layout: Layout | None = None
    runtime: Runtime | None = None
    function: str | None = None
    compile_flags: list[str] = []
    parameters: list[str] = []
    device: str | None = None
    timeout: float = DEFAULT_CALL_SECONDS
    subspace_gib: float = DEFAULT_SUBSPACE_GIB
    trial: TrialRequest | None = None


class Spectrum(Struct, kw_only=True):
    """With NaN or infinity, there are no values and no ranks."""

    singular_values: list[float] = []  # over the largest, descending
    numerical_rank: int | None = None
    stable_rank: float | None = None
    rank_90: int | None = None
    rank_99: int | None = None
    rank_at_error: int | None = None


class Shared(Spectrum, kw_only=True):
    """Of the vectors of all the inputs together."""

    inputs: int
    vectors: int
    width: int
    held_out_rank: int | None  # what inputs need that had no part in choosing the directions

    @property
    def needed_rank(self) -> int:
        return max(self.rank_at_error or 0, self.held_out_rank or 0)


class Operand(Spectrum, kw_only=True):
    """Of several matrices, the spectrum and the shape are those of the one with the highest rank."""

    role: Role
    kind: Literal["weight", "activation"]
    type: str  # of the tensor, as the runtime holds it
    shape: tuple[int, int]
    matrices: int
    nonfinite: int
    largest: float | None = None  # the singular value that the others are divided by
    rank_range: tuple[int, int] | None = None  # of rank_at_error, over all the matrices
    buckets: list[int] = []  # counts, over all the matrices
    trivial: list[Trivial] = []
    shared: Shared | None = None


class Lead(Struct, frozen=True):
    """The best way to do less work at a site."""

    kind: LeadKind
    role: Role
    rank: int
    saving: float  # of the site's work


class MatmulSite(Struct, kw_only=True):
    name: str
    op: str
    dispatch: str | None
    layer: str | None
    source: str | None
    calls: int
    work: float  # multiply-adds for one input, on average
    lead: Lead | None
    one_input_saving: float  # if each input's own rank could be exploited, which it can't
    operands: list[Operand]

    @property
    def saved_work(self) -> float:
        return self.work * self.lead.saving if self.lead else 0.0

    @property
    def nonfinite(self) -> int:
        return sum(operand.nonfinite for operand in self.operands)


class Skipped(Struct, frozen=True):
    name: str
    op: str
    layer: str | None
    reason: str


class FirstNonfinite(Struct, frozen=True):
    site: str | None  # None if only the model's outputs have any
    layer: str | None
    role: Role | None
    input: str | None
    count: int


class ModelOutputCheck(Struct, frozen=True):
    """The traced run's outputs against the plain run's."""

    outcome: Literal["identical", "close", "different"]
    difference: float  # the largest, over the output's largest magnitude


class Factored(Struct, frozen=True):
    site: str
    layer: str
    kind: LeadKind
    rank: int
    parameters: int
    factored_parameters: int


class OutputError(Struct, frozen=True):
    """Null where an output isn't finite, or changes its shape."""

    name: str
    error: float | None  # relative, in the Frobenius norm, on the worst input
    cosine: float | None  # on the worst input


class TrialSpeed(Struct, frozen=True):
    seconds: float
    factored_seconds: float
    ratio: float
    low: float
    high: float
    rounds: int
    outcome: Outcome


class Trial(Struct, kw_only=True):
    factored: list[Factored]
    left: list[Skipped]  # chosen, but not factored
    inputs: int
    outputs: list[OutputError]
    speed: TrialSpeed
    bytes: int
    factored_bytes: int
    written: str | None


class RankReport(Struct, kw_only=True):
    format: int = FORMAT
    file: str | None = None
    runtime: Runtime | None = None
    inputs: int
    error: float
    first_nonfinite: FirstNonfinite | None
    work: float
    saving: float  # of all the sites' work
    one_input_saving: float
    check: ModelOutputCheck | None = None
    trial: Trial | None = None
    sites: list[MatmulSite]  # in the order that they first ran
    skipped: list[Skipped] = []
    notes: list[str] = []
    warnings: list[str] = []

    def ranked(self) -> list[MatmulSite]:
        """NaN and infinity first, then by the work that could be saved."""

        def standing(site: MatmulSite) -> tuple[float, ...]:
            if site.nonfinite:
                return (0,)
            return (1, -site.saved_work, -site.one_input_saving * site.work, -site.work)

        return sorted(self.sites, key=standing)


class LoggedOperand(Struct, frozen=True):
    role: Role
    type: str
    buckets: list[int]
    nonfinite: int


class LoggedCall(Struct, frozen=True):
    name: str
    op: str
    operands: list[LoggedOperand]
