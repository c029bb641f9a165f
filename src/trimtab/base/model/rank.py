"""What `rank` is asked, and what it finds."""

from typing import Literal

from msgspec import Struct

from trimtab.base.model import FORMAT
from trimtab.base.model.timing import Outcome

Role = Literal["LHS", "RHS"]
Runtime = Literal["iree", "onnxruntime"]
Layout = Literal["stack", "filter"]
LeadKind = Literal["weight", "shared"]
Method = Literal["low-rank", "int8", "both"]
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
    min_cosine: float | None = None
    quality: str | None = None  # a command that prints a model's score
    min_quality: float | None = None

    @property
    def has_budget(self) -> bool:
        return self.min_cosine is not None or self.quality is not None


class RankRequest(Struct, frozen=True, kw_only=True):
    file: str
    more_files: list[str] = []  # of stored matrices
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

    @property
    def files(self) -> list[str]:
        return [self.file, *self.more_files]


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
    saved_parameters: int = 0  # by the lead
    inherits_from: list[str] = []  # the earlier sites that give it its low rank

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


class ModelOption(Struct, frozen=True, kw_only=True):
    """One way to a cheaper model. The ratios are to the model as it is."""

    method: Method
    meets_budget: bool
    cosine: float | None  # the worst, over the outputs and the held-out inputs
    worst_input: str
    quality: float | None  # the quality command's score
    work_ratio: float  # multiply-adds, of any precision
    bytes_ratio: float
    time_ratio: float
    bytes: int
    saved_parameters: int
    outputs: list[OutputError]
    speed: TrialSpeed
    factored: list[Factored]


class ModelDecision(Struct, kw_only=True):
    recommended: Method | None = None
    reason: str = ""
    min_cosine: float | None
    min_quality: float | None
    original_quality: float | None
    fitting_inputs: int
    tuning_inputs: int
    held_out_inputs: int
    is_held_out: bool  # whether the figure that judges had no part in choosing the ranks
    left: list[Skipped] = []  # sites whose weight can't be factored
    written: str | None = None


class RankReport(Struct, kw_only=True):
    format: int = FORMAT
    file: str | None = None
    files: list[str] = []  # all that were named
    runtime: Runtime | None = None
    inputs: int
    error: float
    first_nonfinite: FirstNonfinite | None
    work: float
    saving: float  # of all the sites' work
    one_input_saving: float
    parameters: int = 0  # of the sites' weights
    saved_parameters: int = 0
    check: ModelOutputCheck | None = None
    trial: Trial | None = None
    options: list[ModelOption] = []
    decision: ModelDecision | None = None
    sites: list[MatmulSite]  # in the order that they first ran
    skipped: list[Skipped] = []
    notes: list[str] = []
    warnings: list[str] = []

    def ranked(self) -> list[MatmulSite]:
        """NaN and infinity first, then by the work that could be saved, but no site before its cause."""
        standings: dict[str, tuple[float, ...]] = {}
        for site in self.sites:
            own = (
                (0,)
                if site.nonfinite
                else (1, -site.saved_work, -site.one_input_saving * site.work, -site.work)
            )
            standings[site.name] = max([own, *(standings[name] for name in site.inherits_from)])
        return sorted(self.sites, key=lambda site: standings[site.name])


class LoggedOperand(Struct, frozen=True):
    role: Role
    type: str
    buckets: list[int]
    nonfinite: int


class LoggedCall(Struct, frozen=True):
    name: str
    op: str
    operands: list[LoggedOperand]
