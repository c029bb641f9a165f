"""trimtab's public Python API: the names in `__all__`. All else is internal, and may change in any release.

Each function does what the command of its name does, and returns an object whose attributes are the fields of
that command's JSON. It prints nothing, and tells its steps to `progress`, if given one. Failures are raised
as `TrimtabError`.

Each function imports its workflow when it is called. That keeps the command line's start quick, and NumPy
out of the process that times.
"""

from trimtab.api.advice import advise, why
from trimtab.api.files import compare, size, size_snapshot
from trimtab.api.history import (
    history_backfill,
    history_check,
    history_checkout,
    history_dashboard,
    history_diff,
    history_export,
    history_gc,
    history_import,
    history_pull,
    history_push,
    history_record,
    history_show,
)  # fmt: skip
from trimtab.api.models import rank, rank_arrays
from trimtab.api.projects import (
    adopt,
    build,
    clean,
    demo,
    doctor,
    evaluate,
    footprint,
    init,
    knobs,
    schema,
    triage,
    tune,
)
from trimtab.base.errors import TrimtabError
from trimtab.base.model.adoption import Adoption
from trimtab.base.model.advice import Advice
from trimtab.base.model.builds import BuildResult
from trimtab.base.model.cleanup import Cleanup
from trimtab.base.model.doctor import Checkup
from trimtab.base.model.evaluation import Evaluation
from trimtab.base.model.footprint import Footprint
from trimtab.base.model.history import GateResult, HistoryReport, Recorded, RevisionDiff, Upkeep
from trimtab.base.model.knobs import KnobList
from trimtab.base.model.progress import Progress
from trimtab.base.model.rank import RankReport
from trimtab.base.model.size import SizeReport, SizeRow
from trimtab.base.model.survey import Survey
from trimtab.base.model.timing import CompareResult
from trimtab.base.model.triage import Triage
from trimtab.base.model.tuning import Tuning
from trimtab.base.model.why import WhyReport

__all__ = [
    "Adoption", "Advice", "BuildResult", "Checkup", "Cleanup", "CompareResult", "Evaluation", "Footprint",
    "GateResult", "HistoryReport", "KnobList", "Progress", "RankReport", "Recorded", "RevisionDiff",
    "SizeReport", "SizeRow", "Survey", "Triage", "TrimtabError", "Tuning", "Upkeep", "WhyReport", "adopt",
    "advise", "build", "clean", "compare", "demo", "doctor", "evaluate", "footprint", "history_backfill",
    "history_check", "history_checkout", "history_dashboard", "history_diff", "history_export", "history_gc",
    "history_import", "history_pull", "history_push", "history_record", "history_show", "init", "knobs",
    "rank", "rank_arrays", "schema", "size", "size_snapshot", "triage", "tune", "why",
]  # fmt: skip
