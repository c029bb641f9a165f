"""What a rank report says, the same in the terminal and on the page."""

from trimtab.base.errors import some_of
from trimtab.base.model.rank import Lead, MatmulSite, Operand, RankReport, Shared, Skipped, Trial
from trimtab.report.words import NOTHING, change, counted, duration

OPERAND_HEADER = [
    "Operand",
    ">Shape",
    ">Numerical",
    ">Stable",
    ">90%",
    ">99%",
    ">At error",
    ">Shared",
    "Trivial",
]
TRIAL_HEADER = ["Trial", ">Original", ">Factored", ">Change"]
NONFINITE = "NaN/inf"

_RUNTIMES = {"iree": "IREE", "onnxruntime": "ONNX Runtime"}


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def error_text(report: RankReport) -> str:
    return f"{report.error * 100:g}%"


def is_named_by_layer(site: MatmulSite | Skipped) -> bool:
    """Or has no layer: either way, its name says it all."""
    return site.name.startswith(site.layer or "")


def title(site: MatmulSite | Skipped) -> str:
    return site.name if is_named_by_layer(site) else f"{site.layer} ({site.name})"


def legend(report: RankReport) -> str:
    shared = (
        " Shared is the rank at the error of all inputs together, out of the width." if report.runtime else ""
    )
    return f"From Numerical on, the figures are ranks; 90% and 99% are of the energy.{shared}"


def left_out(report: RankReport) -> str:
    return "Not captured" if report.runtime else "Left out"


def setting(report: RankReport) -> str:
    if not report.runtime:
        return f"{some_of(report.files)}: {counted(len(report.sites), 'array')}."
    return (
        f"{report.file} on {_RUNTIMES[report.runtime]}: {counted(len(report.sites), 'site')}, "
        f"{counted(report.inputs, 'input')}."
    )


def nonfinite(report: RankReport) -> str | None:
    if not (first := report.first_nonfinite):
        return None
    values = f"{counted(first.count, 'value')}{f', on {first.input}' if first.input else ''}"
    if first.site is None:
        return f"NaN or infinity in the model's outputs ({values}), though in no site's operands."
    layer = f" ({first.layer})" if first.layer and not first.site.startswith(first.layer) else ""
    where = f"the {first.role} of {first.site}{layer}" if report.runtime else first.site
    affected = sum(1 for site in report.sites if site.nonfinite)
    return (
        f"NaN or infinity first appears in {where}: {values}. Sites with any: {affected} of "
        f"{len(report.sites)}. Such an operand has no rank, and is not low-rank."
    )


def headline(report: RankReport) -> str:
    if not report.sites:
        return "No matmul, attention or convolution was captured."
    work = "the sites' work" if report.runtime else "the parameters"
    leads = sum(1 for site in report.sites if site.lead)
    if not leads:
        return f"At an error of {error_text(report)}, low rank would save none of {work}."
    return (
        f"At an error of {error_text(report)}, low rank could save {percent(report.saving)} of {work}, "
        f"at {counted(leads, 'site')}."
    )


def explanations(report: RankReport) -> list[str]:
    lines = []
    if report.saved_parameters:
        lines.append(f"That is {report.saved_parameters:,} of the weights' {report.parameters:,} parameters.")
    if report.one_input_saving > report.saving:
        lines.append(
            f"Each input's own rank suggests {percent(report.one_input_saving)}, but only a subspace that "
            "inputs share can be exploited."
        )
    if report.runtime and report.sites and report.inputs == 1:
        lines.append("One input can't show a shared subspace: give more with --inputs.")
    if (
        report.sites
        and not (report.trial or report.decision)
        and (report.file or "").lower().endswith(".onnx")
    ):
        lines.append(
            "The error is each operand's, not the output's. To find the cheapest model that is good enough, "
            "add --try --min-cosine 0.99."
        )
    if report.check and report.check.outcome == "identical":
        lines.append("The traced run's outputs are identical to the plain run's.")
    elif report.check and report.check.outcome == "close":
        lines.append(f"The traced run's outputs equal the plain run's within {report.check.difference:.1e}.")
    return lines


def means(lead: Lead) -> str:
    subject = "weight" if lead.kind == "weight" else f"shared {lead.role}"
    return f"{subject} at rank {lead.rank}"


def inheritance(site: MatmulSite) -> str:
    return f"inherited from {some_of(site.inherits_from)}" if site.inherits_from else ""


def savings(site: MatmulSite, report: RankReport) -> tuple[str, str, str]:
    """Of the site's work, of all, and in parameters."""
    if not site.lead:
        return NOTHING, NOTHING, NOTHING
    return (
        percent(site.lead.saving),
        percent(site.saved_work / (report.work or 1)),
        f"{site.saved_parameters:,}",
    )


def shape(operand: Operand) -> str:
    return "×".join(map(str, operand.shape))


def operand_cells(operand: Operand) -> list[str]:
    start = [f"{operand.role} {operand.kind}", shape(operand)]
    if operand.nonfinite:
        return [*start, NONFINITE, *[NOTHING] * 5, ""]
    return [
        *start,
        str(operand.numerical_rank),
        f"{operand.stable_rank:.1f}",
        str(operand.rank_90),
        str(operand.rank_99),
        str(operand.rank_at_error),
        _shared(operand.shared) if operand.shared else NOTHING,
        ", ".join(operand.trivial),
    ]


def _shared(shared: Shared) -> str:
    """With no check on held-out inputs, it is only what these inputs need."""
    return f"{'≥' if shared.held_out_rank is None else ''}{shared.needed_rank}/{shared.width}"


def skipped_by_reason(skipped: list[Skipped]) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for each in skipped:
        names.setdefault(each.reason, []).append(title(each))
    return names


def trial_rows(trial: Trial) -> list[list[str]]:
    speed = trial.speed
    before = sum(each.parameters for each in trial.factored)
    after = sum(each.factored_parameters for each in trial.factored)
    timing = f"{change(speed.ratio)} ({change(speed.low)} to {change(speed.high)}), {speed.outcome}"
    return [
        [
            f"Parameters of {counted(len(trial.factored), 'weight')}",
            f"{before:,}",
            f"{after:,}",
            change(after / before),
        ],
        [
            "Bytes on disk",
            f"{trial.bytes:,}",
            f"{trial.factored_bytes:,}",
            change(trial.factored_bytes / trial.bytes),
        ],
        [
            f"Time of a call, in {speed.rounds} rounds",
            duration(speed.seconds),
            duration(speed.factored_seconds),
            timing,
        ],
    ]


def trial_lines(trial: Trial) -> list[str]:
    worst = f"the worst of {trial.inputs:,} held-out inputs" if trial.inputs > 1 else "one held-out input"
    lines = [
        f"Output {each.name} can't be compared: it isn't finite, or its shape changes."
        if each.error is None
        else f"Output {each.name}: error {each.error * 100:.3g}%, "
        f"cosine similarity {each.cosine:.4f}, on {worst}."
        for each in trial.outputs
    ]
    return [*lines, f"The factored model is in {trial.written}."] if trial.written else lines
