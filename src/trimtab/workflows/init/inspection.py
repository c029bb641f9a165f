"""Configures or builds a project for its system's inspector."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from trimtab.base.config.load import config_of
from trimtab.base.config.schema import ConfigFile, ProjectTable
from trimtab.base.errors import BuildError
from trimtab.base.model.profile import BASELINE
from trimtab.base.model.progress import Prefixed, Progress
from trimtab.base.model.survey import Survey
from trimtab.base.model.workload import DEFAULT_TIMEOUT
from trimtab.base.store.files import fresh_copy
from trimtab.base.store.workdir import open_workdir
from trimtab.build.project import AS_RELEASED, CONFIGURE_ONLY, BuildMode, open_project
from trimtab.systems.inspection import Baseline, Seen
from trimtab.systems.products import note_products
from trimtab.systems.testing.runner import Settings

_TURNS_TESTS_ON = re.compile(
    r"(?:^|[_-])(?:BUILD_?|UNIT_?)?TEST(?:S|ING|[_-]?SUITE)?$|BUILD_?TEST", re.IGNORECASE
)
_UNUSUAL = re.compile(
    r"(?:^|[_-])(NO|DISABLE|SKIP|WITHOUT|INSTALL|INSTALLED|FUZZ\w*|PERF\w*|SLOW|LONG|INTEGRATION|NETWORK|ONLINE"
    r"|CUDA|GPU|GTEST|VALGRIND|THIRDPARTY)(?:[_-]|$)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ProjectInspection:
    survey: Survey  # filled in as the inspection goes
    path: Path  # where the config would stand
    workdir: Path
    progress: Progress
    is_first: bool  # the work folder holds no baseline yet

    @property
    def source(self) -> Path:
        return (self.path.parent / self.survey.source).resolve()

    def built(self) -> AbstractContextManager[Baseline]:
        """In the work folder itself, so that an evaluation finds its baseline there."""
        return self._open((), self.workdir, self.progress, AS_RELEASED)

    @contextmanager
    def _configured(self, more: Sequence[str] = ()) -> Iterator[Baseline]:
        """A baseline that is there already is left alone, since other options would cost its objects."""
        progress = Prefixed(self.progress, " ".join(["inspect", *more]))
        if self.is_first:
            with self._open(more, self.workdir, progress, CONFIGURE_ONLY) as project:
                yield project
            return
        with open_workdir(self.workdir) as outer:
            try:
                with self._open(more, outer.scratch("survey"), progress, CONFIGURE_ONLY) as project:
                    yield project
            except BuildError as error:
                if error.log and error.log.is_file():  # the scratch folder is about to go
                    fresh_copy(error.log, kept := outer.profile(BASELINE) / "logs" / "inspect.log")
                    error.log = kept
                raise

    def inspect(self, see: Callable[[Baseline], Seen], runner: str) -> None:
        survey, seen = self.survey, self._with_tests(see)
        survey.project, survey.benchmarks = seen.name, list(seen.benchmarks)
        survey.targets = sorted({each.target for each in note_products(survey, seen.products)})
        if seen.tests:
            survey.runner, survey.tests = runner, seen.tests

    def _with_tests(self, see: Callable[[Baseline], Seen]) -> Seen:
        """If the project has no tests by default, tries the options that seem to turn them on."""
        with self._configured() as project:
            seen = see(project)
        if seen.tests or not (more := [seen.switches[name] for name in self._test_options(seen.switches)]):
            return seen
        try:
            with self._configured(more) as project:
                further = see(project)
        except BuildError as error:
            self.survey.warnings.append(f"Its tests are left off: with {' '.join(more)}, {error.message}")
            return seen
        self.survey.configure += more if further.tests else []
        return further if further.tests else seen

    def _test_options(self, names: Iterable[str]) -> list[str]:
        """The user's own choices stand."""
        chosen = set(re.findall(r"[\w-]+(?=(?::\w+)?=)", " ".join(self.survey.configure).replace("-D", " ")))
        return [
            name
            for name in names
            if _TURNS_TESTS_ON.search(name) and not _UNUSUAL.search(name) and name not in chosen
        ]

    @contextmanager
    def _open(
        self, more: Sequence[str], workdir: Path, progress: Progress, mode: BuildMode
    ) -> Iterator[Baseline]:
        survey = self.survey
        table = ProjectTable(
            system=survey.system,
            source=survey.source,
            compiler=survey.compiler,
            configure=(*survey.configure, *more),
        )
        with open_project(config_of(ConfigFile(table), self.path), workdir, progress, mode=mode) as project:
            build = project.baseline
            yield Baseline(
                build.builder, build.graph, Settings(build.path, build.log("test"), DEFAULT_TIMEOUT)
            )
