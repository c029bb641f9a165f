"""Where `rank` starts: stored.py takes a file of matrices, and running.py a model, in a worker."""

import msgspec

from trimtab.base.model.progress import Progress
from trimtab.base.model.rank import RankReport, RankRequest
from trimtab.rank.analysis.collector import Log
from trimtab.rank.request import choose_runtime
from trimtab.rank.stored import rank_stored
from trimtab.rank.worker.parent import rank_in_worker


def rank(request: RankRequest, progress: Progress, log: Log | None = None) -> RankReport:
    """`log` is given each call as it is analysed."""
    runtime = choose_runtime(request)
    if runtime:
        report = rank_in_worker(msgspec.structs.replace(request, runtime=runtime), progress, log)
    else:
        report = rank_stored(request, progress, log)
    report.file, report.files, report.runtime = request.file, request.files, runtime
    return report
