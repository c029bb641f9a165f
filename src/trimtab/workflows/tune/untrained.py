"""Finds the code that a benchmark leans on and that training never ran, by counting the benchmark too."""

from collections import Counter

from trimtab.base.errors import BuildError
from trimtab.base.model.profile import Profile
from trimtab.base.model.tuning import Untrained
from trimtab.build.pgo import Trainer, count_run
from trimtab.build.project import Project

_HOT_SHARE = 0.01
_MOST_NAMED = 10


def untrained_code(project: Project, trainer: Trainer, profile: Profile) -> list[Untrained]:
    from trimtab.binary.names.demangle import demangle_all  # NumPy's threads must not run during timing

    toolchain, found = project.toolchain_for(profile), list[Untrained]()
    listing = project.workdir.scratch("untrained") / "listing.txt"
    try:
        trained = toolchain.function_counts(trainer.counts_for(profile).folder, listing)
        for benchmark in project.config.benchmarks:
            counts = toolchain.function_counts(count_run(project, profile, benchmark.workload), listing)
            missed, total = Counter[str](), max(1, counts.total())
            for (name, key), count in counts.items():
                missed[name] += 0 if trained[name, key] else count
            found += [
                Untrained(benchmark.name, demangle_all([name], short=True)[0], count / total)
                for name, count in missed.most_common(_MOST_NAMED)
                if count / total >= _HOT_SHARE
            ]
    except BuildError as error:
        project.warn(f"Whether training reached the benchmarks' hot code is unknown. {error.message}")
    return found
