"""A checked config, with its paths resolved and its defaults filled in."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from trimtab.base.config.checks import check_patterns, check_project, check_tests, check_variables
from trimtab.base.config.commands import check_placeholders, split_command
from trimtab.base.config.parse import parse_config
from trimtab.base.config.profiles import resolve_choices, resolve_profiles
from trimtab.base.config.quantities import parse_percent
from trimtab.base.config.runner import device_plan
from trimtab.base.config.schema import (
    BenchmarkTable,
    BudgetTable,
    ConfigFile,
    DecisionTable,
    HistoryTable,
    MetricTable,
    ProjectTable,
    RunTable,
    SuiteTable,
    WheelTable,
)
from trimtab.base.errors import InputError, did_you_mean
from trimtab.base.model.device import DevicePlan
from trimtab.base.model.evaluation import Thresholds
from trimtab.base.model.profile import Profile
from trimtab.base.model.timing import TimingLimits
from trimtab.base.model.workload import DEFAULT_SERVER_TIMEOUT, Benchmark, Script, Server, Workload

FILE_NAME = "trimtab.toml"
EVERY_TARGET = "all"


@dataclass(frozen=True)
class Config:
    name: str
    path: Path
    folder: Path
    source: Path
    project: ProjectTable
    training: tuple[Workload, ...]
    benchmarks: tuple[Benchmark, ...]
    wheel: WheelTable
    device: DevicePlan | None
    tests: SuiteTable
    profiles: dict[str, Profile]
    own_profiles: tuple[str, ...]
    default_profiles: tuple[str, ...]
    choices: dict[str, Profile]  # for `tune`. Each has no knobs
    limits: TimingLimits
    thresholds: Thresholds
    scripts: tuple[Script, ...]
    history: HistoryTable
    max_slowdown: float
    budgets: tuple[BudgetTable, ...]
    footprint: dict[str, Any]
    inferred: bool = False  # there is no file: it is what `init` would write

    def select(self, names: Iterable[str]) -> list[Profile]:
        chosen = list(dict.fromkeys(names))
        for name in chosen:
            if name not in self.profiles:
                raise InputError(f"There is no profile '{name}'.", did_you_mean(name, self.profiles))
        return [self.profiles[name] for name in chosen]

    def moved(self, root: Path, copy: Path) -> "Config":
        """It builds and trains from a copy of `root`."""
        folder, source = (
            copy / each.relative_to(root) if each.is_relative_to(root) else each
            for each in (self.folder, self.source)
        )
        training = tuple(replace(each, cwd=folder) for each in self.training)
        return replace(self, folder=folder, source=source, training=training)

    def without_bolt(self, profile: Profile) -> Profile:
        """The profile that BOLT starts from, and is judged against."""
        if not profile.bolt:
            return profile
        plain = replace(profile, name=f"{profile.name}.nobolt").with_knobs({"bolt": False})
        return next((known for known in self.profiles.values() if known.builds_like(plain)), plain)

    def expectations_for(self, profile: Profile) -> Path | None:
        """A profile's own file takes the place of the one under [tests]."""
        shared = self.tests.expectations
        return profile.expectations or (self.folder / shared if shared else None)

    def with_tests(self, **changes: object) -> "Config":
        given = {key: value for key, value in changes.items() if value is not None}
        return replace(self, tests=msgspec.structs.replace(self.tests, **given))

    def with_thresholds(self, **percentages: str | None) -> "Config":
        given: dict[str, Any] = {
            key: _fraction(key, text) for key, text in percentages.items() if text is not None
        }
        return replace(self, thresholds=replace(self.thresholds, **given))

    def with_compiler(self, compiler: str | None) -> "Config":
        return (
            replace(self, project=msgspec.structs.replace(self.project, compiler=compiler))
            if compiler
            else self
        )

    def with_training(self, saved: Path) -> "Config":
        profiles = {
            name: replace(profile, training=saved) if profile.pgo else profile
            for name, profile in self.profiles.items()
        }
        return replace(self, profiles=profiles)


def load_config(path: Path | None) -> Config:
    path = path or Path(FILE_NAME)
    path = (path / FILE_NAME if path.is_dir() else path).absolute()
    file = parse_config(path)
    try:
        return _resolve(file, path)
    except InputError as error:
        raise InputError(f"{path}: {error.message}", error.hint) from None


def default_config() -> Config:
    """For commands that build nothing, where there is no file."""
    return config_of(ConfigFile(), Path(FILE_NAME).absolute())


def config_of(file: ConfigFile, path: Path) -> Config:
    """As if `file` stood at `path`."""
    return replace(_resolve(file, path), inferred=True)


def _resolve(file: ConfigFile, path: Path) -> Config:
    folder = path.parent.resolve()
    source = (folder / Path(file.project.source).expanduser()).resolve()
    if not source.is_dir():
        raise InputError(f"The source folder {source} does not exist.", "Correct 'source' under [project].")
    check_tests(file.tests)
    check_project(file.project)
    compiler, benchmarks = file.project.compiler, _benchmarks(file.benchmark, folder)
    config = Config(
        name=file.project.name or source.name,
        path=path,
        folder=folder,
        source=source,
        project=file.project,
        training=tuple(_workload(table, folder) for table in file.train),
        benchmarks=benchmarks,
        wheel=file.wheel,
        device=device_plan(file.runner, benchmarks) if file.runner else None,
        tests=file.tests,
        profiles=resolve_profiles(file.profile, folder),
        own_profiles=tuple(file.profile),
        default_profiles=file.evaluate.profiles,
        choices=resolve_choices(file.tune.choice, folder),
        limits=TimingLimits(file.timing.max_rounds, file.timing.max_seconds),
        thresholds=_thresholds(file.decision),
        scripts=_scripts(file.metric, folder),
        history=file.history,
        max_slowdown=_fraction("history.max_slowdown", file.history.max_slowdown),
        budgets=file.budget,
        footprint=file.footprint,
    )
    config.select([*config.default_profiles, *config.history.profiles])
    return config.with_compiler(locate_compiler(compiler, folder))


def locate_compiler(compiler: str | None, folder: Path) -> str | None:
    """A path is relative to `folder`. A bare name is a family, or a program on PATH."""
    return str(folder / Path(compiler).expanduser()) if compiler and "/" in compiler else compiler


def _workload(table: RunTable, folder: Path) -> Workload:
    plain = Workload(split_command(table.run), folder, table.env, table.stdin, table.timeout, table.inputs)
    workload = replace(plain, server=_server(table), exit_codes=tuple(sorted(set(table.exit_codes))))
    check_placeholders((workload.text, table.stdin or ""))
    check_variables(table.env)
    return workload


def _server(table: RunTable) -> Server | None:
    if table.server is None:
        for key in ("ready", "server_timeout"):
            if getattr(table, key) is not None:
                raise InputError(f"A workload has '{key}' but no 'server'.", f"Add one, or remove '{key}'.")
        return None
    ready = () if table.ready is None else split_command(table.ready)
    timeout = table.server_timeout or min(table.timeout, DEFAULT_SERVER_TIMEOUT)
    return Server(
        split_command(table.server), ready, timeout, is_asked=ready[:1] not in [(), ("sleep",), ("true",)]
    )


def _benchmarks(tables: tuple[BenchmarkTable, ...], folder: Path) -> tuple[Benchmark, ...]:
    benchmarks: dict[str, Benchmark] = {}
    for number, table in enumerate(tables, 1):
        name = table.name or f"benchmark-{number}"
        if name in benchmarks:
            raise InputError(f"Two benchmarks are named '{name}'.", "Rename one.")
        check_patterns("mask", table.mask)
        workload = replace(_workload(table, folder), outputs=table.outputs)
        benchmarks[name] = Benchmark(
            name, workload, table.metric, table.format, table.check_output, table.mask
        )
    return tuple(benchmarks.values())


def _scripts(tables: tuple[MetricTable, ...], folder: Path) -> tuple[Script, ...]:
    scripts: dict[str, Script] = {}
    for number, table in enumerate(tables, 1):
        name = table.name or f"metric-{number}"
        if name in scripts or "/" in name:
            raise InputError(f"The metric '{name}' needs a name of its own, with no '/'.", "Rename it.")
        check_patterns("pattern", filter(None, [table.pattern]))
        scripts[name] = Script(name, _workload(table, folder), table.unit, table.exact, table.pattern)
    return tuple(scripts.values())


def _thresholds(table: DecisionTable) -> Thresholds:
    given: dict[str, Any] = {
        key: text if key == "prefer" else _fraction(f"decision.{key}", text)
        for key, text in msgspec.structs.asdict(table).items()
        if text is not None
    }
    return Thresholds(**given)


def _fraction(key: str, text: str) -> float:
    if (fraction := parse_percent(text)) is None:
        raise InputError(f"'{key}' is '{text}', which is not a percentage.", 'Write it as "5%".')
    return float(fraction)
