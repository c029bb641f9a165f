"""Times two builds against each other, now. Times from different days can't be compared."""

from contextlib import closing
from dataclasses import replace

from trimtab.base.errors import InputError
from trimtab.base.model.timing import Comparison
from trimtab.base.model.workload import Benchmark
from trimtab.base.stats.sequential import is_settled
from trimtab.base.store.files import file_digest
from trimtab.build.build import Built
from trimtab.build.layouts import Layouts
from trimtab.measure.timing.benchmarks import TimingPlan, Timings, time_benchmark
from trimtab.toolchain.elf import is_elf, loaded_digest
from trimtab.workflows.history.measure.build_cache import BuildCache

_NEW, _BASE = "new", "base"


class BaseFails(InputError):
    """The base can't run the benchmark, which may be newer than it."""


def time_pair(
    new: BuildCache,
    base: BuildCache,
    profile: str,
    benchmark: Benchmark,
    races: int = 1,
    limit: float | None = None,
) -> list[Comparison]:
    """Both run in the new side's folder, on its inputs. It tries to settle on one side of `limit`."""
    project, timings = new.project, Timings()
    benchmark = replace(new.here(benchmark), check_output=False)  # a commit may change it
    builds = {_BASE: base.built(profile), _NEW: new.built(profile)}

    def settled(_: object, found: Comparison) -> bool:
        return found.high < limit or is_settled(found, [limit]) if limit else is_settled(found)

    with (
        closing(Layouts(base.project, builds[_BASE])) as theirs,
        closing(Layouts(project, builds[_NEW])) as ours,
    ):
        plan = TimingPlan(builds, [(_NEW, _BASE)], {_BASE: theirs, _NEW: ours}, settled, races)
        try:
            time_benchmark(project, benchmark, plan, timings)
        except InputError as error:
            raise BaseFails(error.message, error.hint) from None
    if _NEW in timings.failures:
        raise timings.failures[_NEW]
    return timings.comparisons[_NEW, _BASE]


def runs_the_same_code(new: BuildCache, base: BuildCache, profile: str, benchmark: Benchmark) -> bool:
    """Only where the benchmark starts a program of the build, since a script could load anything."""

    def code(built: Built) -> dict[str, str] | None:
        workload = new.project.bind(benchmark.workload, built.build)
        others = " ".join(benchmark.workload.words[1:])
        if not built.build.graph.named_in(workload.subject.argv[0]) or "{build}" in others:
            return None
        programs = built.build.linked_files(built.build.graph.targets)
        return {
            name: loaded_digest(path) if is_elf(path) else file_digest(path)
            for name, path in programs.items()
        }

    ours = code(new.built(profile))
    return ours is not None and ours == code(base.built(profile))
