"""A rank report as CSV: a line for each operand, in ranked order, and one for each site left out."""

import csv
import io

from trimtab.base.model.rank import MatmulSite, Operand, RankReport
from trimtab.report.escape import spreadsheet_text

_SITE = ["name", "layer", "op", "calls", "work"]
_LEAD = ["kind", "role", "rank", "saving"]
_OPERAND = [
    "role",
    "kind",
    "type",
    "nonfinite",
    "numerical_rank",
    "stable_rank",
    "rank_90",
    "rank_99",
    "rank_at_error",
]
_SHARED = ["rank_at_error", "held_out_rank"]
_HEADER = [
    *_SITE,
    *(f"lead_{name}" for name in _LEAD),
    *_OPERAND,
    *(f"shared_{name}" for name in _SHARED),
    *["rows", "columns", "trivial", "skipped", "saved_parameters", "inherits_from"],
]


def rank_sheet(report: RankReport) -> str:
    lines = [_line(site, operand) for site in report.ranked() for operand in site.operands]
    lines += [
        {"name": each.name, "layer": each.layer, "op": each.op, "skipped": each.reason}
        for each in report.skipped
    ]
    text = io.StringIO()
    writer = csv.DictWriter(text, _HEADER, lineterminator="\n")
    writer.writeheader()
    for line in lines:
        writer.writerow(
            {key: spreadsheet_text(cell) if isinstance(cell, str) else cell for key, cell in line.items()}
        )
    return text.getvalue()


def _line(site: MatmulSite, operand: Operand) -> dict[str, object]:
    return {
        **{name: getattr(site, name) for name in _SITE},
        **{f"lead_{name}": getattr(site.lead, name, None) for name in _LEAD},
        **{name: getattr(operand, name) for name in _OPERAND},
        **{f"shared_{name}": getattr(operand.shared, name, None) for name in _SHARED},
        "rows": operand.shape[0],
        "columns": operand.shape[1],
        "trivial": "; ".join(operand.trivial),
        "saved_parameters": site.saved_parameters,
        "inherits_from": "; ".join(site.inherits_from),
    }
