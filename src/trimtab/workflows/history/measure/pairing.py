"""Times two builds against each other, now. Times from different days can't be compared."""

from trimtab.base.errors import InputError
from trimtab.base.model.timing import Comparison, as_emulated
from trimtab.base.model.workload import Benchmark
from trimtab.base.process.stopwatch import Stopwatch
from trimtab.base.store.files import file_digest
from trimtab.build.build import Built
from trimtab.build.layouts import programs_of
from trimtab.measure.timing.benchmarks import candidate_for
from trimtab.measure.timing.paired import PairedBenchmark, run_paired
from trimtab.measure.timing.rounds import Rounds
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
    project, benchmark = new.project, new.here(benchmark)
    candidates = [candidate_for(project, builds.built(profile), benchmark) for builds in (base, new)]
    candidates[0].name, candidates[1].name = _BASE, _NEW
    race = PairedBenchmark(
        benchmark.name, benchmark.metric, candidates, [(_NEW, _BASE)], races, [limit] if limit else []
    )
    with (
        Stopwatch(project.workdir.scratch("timing")) as stopwatch,
        new.progress.step(f"{profile}: time {benchmark.name}"),
    ):
        try:
            found = run_paired(race, Rounds(stopwatch, benchmark.format), project.config.limits, new.progress)
        except InputError as error:
            raise BaseFails(error.message, error.hint) from None
    candidates[1].raise_failure()
    return [as_emulated(each) if project.device.emulated else each for each in found[_NEW, _BASE]]


def runs_the_same_code(new: BuildCache, base: BuildCache, profile: str, benchmark: Benchmark) -> bool:
    """Only where the benchmark starts a program of the build, since a script could load anything."""

    def code(built: Built) -> dict[str, str] | None:
        workload = new.project.bind(benchmark.workload, built.build)
        if not built.build.graph.named_in(workload.argv[0]) or "{build}" in " ".join(
            benchmark.workload.argv[1:]
        ):
            return None
        programs = built.build.linked_files(built.build.graph.targets) | programs_of(built, workload)
        return {
            name: loaded_digest(path) if is_elf(path) else file_digest(path)
            for name, path in programs.items()
        }

    ours = code(new.built(profile))
    return ours is not None and ours == code(base.built(profile))
