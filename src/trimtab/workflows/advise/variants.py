"""Builds a profile with one change, weighs it, and finds what the change breaks."""

from dataclasses import dataclass, field, replace

from trimtab.base.errors import BuildError
from trimtab.base.model.profile import BASELINE, Profile
from trimtab.base.process.stopwatch import Stopwatch
from trimtab.base.store.files import digest
from trimtab.build.build import Built, build_profile
from trimtab.build.pgo import Trainer
from trimtab.build.project import Project
from trimtab.measure.timing.benchmarks import output_checker, try_benchmarks
from trimtab.measure.timing.candidates import candidate_for
from trimtab.measure.timing.rounds import Rounds
from trimtab.workflows.evaluate.gate import Gate

_OUTPUT_ROUNDS = 3  # enough to tell which lines vary by themselves


@dataclass
class Variants:
    project: Project
    most_builds: int = 0
    builds: int = 0
    _built: dict[str, Built] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._trainer = Trainer(self.project)

    def build_named(self, profile: Profile) -> Built:
        return build_profile(self.project, profile, self._trainer).or_raise(f"{profile.name}: ")

    def affords(self, profile: Profile) -> bool:
        """For a change that must be compiled. It counts one build, unless that is made already."""
        if _name(profile) in self._built:
            return True
        has_room = self.builds < self.most_builds
        self.builds += has_room
        return has_room

    def build(self, profile: Profile, change: str) -> Built:
        """It may have failed."""
        project, name = self.project, _name(profile)
        if name not in self._built:
            profile = replace(profile, name=name)
            # A training is known by the first profile in the config that it fits.
            project.config = replace(project.config, profiles=project.config.profiles | {name: profile})
            with project.progress.step(change) as step, project.quietly():
                built = self._built[name] = build_profile(project, profile, self._trainer)
                step.outcome = "" if built.ok else built.result.status
        return self._built[name]


def _name(profile: Profile) -> str:
    return f"advise-{digest(replace(profile, name='', own_knobs=()))[:8]}"


class Checks:
    """The project's tests, and the output of its benchmarks."""

    def __init__(self, project: Project, baseline: Built, base: Built) -> None:
        self._project, self._base, self._gate = project, base, Gate(project, baseline)
        with project.baseline_errors():
            tests = self._gate.check_baseline()
        can_run = project.device.can_run(project.toolchain.compiler.platform)
        self._benchmarks = try_benchmarks(project, base) if can_run else {}
        self.vouch = bool(self._benchmarks or (tests and tests.vouches))
        self._found: dict[str, list[str]] = {BASELINE: []}

    def broken(self, built: Built, against: Built) -> list[str]:
        before = self._all_broken(against)
        return [each for each in self._all_broken(built) if each not in before]

    def _all_broken(self, built: Built) -> list[str]:
        if (name := built.profile.name) not in self._found:
            with self._project.progress.step("test it") as step:
                try:
                    with self._project.quietly():
                        tests = self._gate.check(built)
                    found = [*tests.broken, *tests.masked] if tests else []
                except BuildError as error:
                    found = [f"the build of its tests ({error.message})"]
                self._found[name] = found + (self._changed_outputs(built) if built is not self._base else [])
                step.outcome = f"{len(self._found[name])} broken" if self._found[name] else ""
        return self._found[name]

    def _changed_outputs(self, built: Built) -> list[str]:
        project, found = self._project, []
        for benchmark in (each for each in project.config.benchmarks if each.name in self._benchmarks):
            scratch = project.workdir.scratch("timing")
            for each in (self._base, built):  # a test that runs Make may have linked them again
                each.build.hold(each.shipped)
            base, ours = (candidate_for(project, each, benchmark) for each in (self._base, built))
            checker = output_checker(benchmark, base.name, scratch)
            with Stopwatch(scratch) as stopwatch:
                rounds = Rounds(stopwatch, benchmark.format, checker)
                for candidate in [base] * _OUTPUT_ROUNDS + [ours]:
                    rounds.run_round([candidate])
            base.raise_failure()
            if ours.failure or (checker and checker.check(ours.name).outcome == "changed"):
                found.append(f"the benchmark {benchmark.name}")
        return found
