"""The time that an evaluation has left, from what the baseline took."""

import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager

from trimtab.base.model.builds import ProfileBuild
from trimtab.base.model.profile import BASELINE
from trimtab.base.model.progress import Plan, Task
from trimtab.build.project import Project
from trimtab.measure.timing.paired import planned_rounds

_INSTRUMENTED_SLOWDOWN = 3


class Forecast:
    """Each profile is taken to cost what the baseline did, scaled by how far the finished ones were off."""

    def __init__(self, project: Project, plan: Plan, runs: dict[str, float]) -> None:
        """`runs` has the seconds of one run of each benchmark."""
        self._project, self._plan, self._runs = project, plan, runs
        self._costs: dict[str, float] = {}
        self._foreseen = self._taken = 0.0
        self._candidates = {name for name, tasks in plan.tasks.items() if tasks}
        self._atypical: set[str] = set()

    def start(self, baseline: ProfileBuild, test_seconds: float) -> None:
        build, *others = baseline.stages
        runs = statistics.fmean(self._runs.values() or [1.0]) * len(self._project.config.training)
        costs: dict[Task, float] = {
            **dict.fromkeys(("instrument", "build"), build.seconds),
            **dict.fromkeys(("train", "rewrite"), runs * _INSTRUMENTED_SLOWDOWN),
            "test": max([test_seconds, *(each.seconds for each in others)]),
        }
        self._costs = {
            name: sum(map(costs.__getitem__, tasks))
            for name, tasks in self._plan.tasks.items()
            if name != BASELINE and not (build.cached and self._project.folder(name).path.is_dir())
        }
        self._tell()

    @contextmanager
    def profile(self, name: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        if (foreseen := self._costs.pop(name, 0.0)) and name not in self._atypical:
            self._foreseen += foreseen
            self._taken += time.monotonic() - started
        self._tell()

    def failed(self, name: str, *, is_built: bool) -> None:
        """A failed build ends early, and failed tests are rerun, so neither tells what the others cost."""
        self._atypical.add(name)
        if is_built or not self._plan.tasks.get(name):
            return
        config = self._project.config  # BOLT fails with the build that it starts from
        bolts = [each.name for each in config.profiles.values() if config.without_bolt(each).name == name]
        for each in (name, *bolts):
            self._costs.pop(each, None)
            self._candidates.discard(each)

    def timed(self, benchmark: str) -> None:
        self._runs = {name: each for name, each in self._runs.items() if name != benchmark}
        self._tell()

    def _tell(self) -> None:
        limits, scale = self._project.config.limits, self._taken / self._foreseen if self._foreseen else 1.0
        rounds = (each * len(self._candidates) for each in self._runs.values())
        timing = sum(each * planned_rounds(limits, each) for each in rounds)
        self._project.progress.expect(sum(self._costs.values()) * scale + timing)
