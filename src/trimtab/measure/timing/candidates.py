"""Makes a built profile a candidate for timing: learns what a benchmark runs of it, and varies that."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from trimtab.base.errors import BuildError, some_of
from trimtab.base.model.workload import Benchmark, Workload
from trimtab.base.process.server import ServerError
from trimtab.base.process.stopwatch import Sample
from trimtab.base.store.files import fresh_copy
from trimtab.build.build import Built
from trimtab.build.layouts import Layouts
from trimtab.build.project import Project
from trimtab.build.workloads import on_device
from trimtab.measure.executed import Executed, executed_by, loads_of
from trimtab.measure.timing.rounds import Candidate, Rounds
from trimtab.toolchain.tracer import Trace

_SURELY_LOADED = 0.02  # of the load's time
_IDLE_MARGIN = 1.5


def candidate_for(project: Project, built: Built, benchmark: Benchmark) -> Candidate:
    """In the layout that ships."""
    build, workload = built.build, project.bind(benchmark.workload, built.build)
    used = build.graph.closure([*built.shipped_targets, *build.graph.named_in(workload.text)])
    programs = [path for path in build.linked_files(used).values() if path.is_relative_to(build.path)]

    def renew(_: int) -> None:
        for path in programs:  # in place, so that library search paths and scripts still find them
            fresh_copy(path, path)

    command = on_device(project, build, workload)
    renewing = renew if project.device.shares_files else None
    return Candidate(built.profile.name, command, build.path, renewing, needs_cpu=benchmark.metric == "cpu")


def warm_up_watched(project: Project, built: Built, candidate: Candidate, rounds: Rounds) -> Executed:
    """The watched run leaves no record, and a workload that can't bear to be watched gets a plain one."""
    workload, of_load = candidate.workload, list[Trace]()

    @contextmanager
    def tracing_apart() -> Iterator[None]:
        with project.tracer.tracing() as apart:
            of_load.append(apart)
            yield

    trial = Candidate(candidate.name, workload, around_load=tracing_apart, needs_cpu=candidate.needs_cpu)
    with project.tracer.tracing() as trace:
        rounds.warm_up(trial, must_pass=False)
    candidate.warm_up_seconds = trial.warm_up_seconds
    if trial.timed_out:  # a second wait would be as long
        candidate.failure = trial.failure
    elif trial.failure:
        rounds.warm_up(candidate, must_pass=False)
        trace = Trace()

    def seen_in(found: Trace, command: Workload) -> Executed:
        return executed_by(project, built, loads_of(project, built, found, command.text, command.env))

    ran = seen_in(trace, workload.subject)
    if workload.server and (sample := trial.warm_up or candidate.warm_up):
        ran.server_was_idle = _was_idle(workload, sample, rounds)
        if not candidate.needs_cpu:  # the client is on the clock, so its layout's luck must be varied too
            ran.clients = seen_in(of_load[0] if of_load else Trace(), replace(workload, server=None)).targets
    return ran


def _was_idle(workload: Workload, loaded: Sample, rounds: Rounds) -> bool:
    """Whether the server does as much with no load. Then the load goes to some other server."""
    wall, server = loaded.finished.seconds, workload.server
    if not server or server.is_remote or loaded.misses_children:
        return False
    # Unless `ready` waits for an answer, the time may all be start-up's.
    if server.is_asked and loaded.cpu > _SURELY_LOADED * wall:
        return False
    unloaded = Workload(("sleep", f"{wall:f}"), workload.cwd, workload.env, server=server)
    with suppress(ServerError):  # the timed runs will meet it too, and blame the right build
        return loaded.cpu < _IDLE_MARGIN * rounds.stopwatch.time(unloaded, {}).cpu
    return False


@contextmanager
def across_layouts(
    project: Project, built: Built, layouts: Layouts, candidate: Candidate, ran: Executed, rounds: Rounds
) -> Iterator[None]:
    """Meanwhile each round puts its layout in place. Where that can't be, the candidate says why."""

    def renew(number: int) -> None:
        try:
            files = layouts.files(targets, number if candidate.has_layouts else 0)
        except BuildError as error:  # as when the padding overflows a linker script's region
            files, candidate.has_layouts, candidate.one_layout = shipped, False, error.message
        for place, file in files.items():
            fresh_copy(file, place)

    shipped, targets = dict[Path, Path](), ran.targets | ran.clients
    try:
        if not project.device.shares_files:
            raise BuildError("It runs on another machine.")
        if ran.outside:
            raise BuildError(f"It runs a copy from outside the build folder: {some_of(sorted(ran.outside))}.")
        if not ran.targets:
            raise BuildError("It was not seen to run a file that the build links.")
        layouts.files(targets, 1)
        shipped = layouts.files(targets, 0)
    except BuildError as error:
        candidate.one_layout = error.message
    with built.running(built.shipped | shipped):
        if shipped:
            candidate.renew, candidate.has_layouts = renew, True
            renew(1)
            rounds.warm_up(trial := Candidate(candidate.name, candidate.workload), must_pass=False)
            if failure := trial.failure:  # as when a step after the link adds to the file
                candidate.has_layouts, candidate.one_layout = (
                    False,
                    f"Linked again, it fails: {failure.message}",
                )
        yield
