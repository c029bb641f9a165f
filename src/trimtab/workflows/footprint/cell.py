"""One cell of the matrix: build the app and its baseline alike, and weigh the difference."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from trimtab.base.config.budgets import matches
from trimtab.base.config.footprint import CellPlan, FootprintTable, footprint_table
from trimtab.base.config.load import Config
from trimtab.base.config.schema import SuiteTable
from trimtab.base.errors import BuildError, InputError
from trimtab.base.model.footprint import Cell, Library, Share
from trimtab.base.model.graph import Target
from trimtab.base.store.files import digest
from trimtab.binary import analyse
from trimtab.binary.attribute.sources import UNMAPPED
from trimtab.binary.view import View
from trimtab.build.build import Built
from trimtab.build.project import Project
from trimtab.systems.registry import system_of
from trimtab.workflows.footprint.baseline_app import SOURCES, build_baseline
from trimtab.workflows.footprint.libraries import loaded_libraries

_BY_FILE = View(["compileunits"], rows=0, sort="file", fold=False)


class MeasuredCell(NamedTuple):
    cell: Cell
    own_files: list[Path]  # the app and the project's own libraries that count, as they would ship


def cell_folder(plan: CellPlan) -> str:
    """Cells that differ only in their profile share one."""
    return digest(plan.variant)[:10]


def cell_config(config: Config, plan: CellPlan) -> Config:
    if not (system := system_of(config)).has_footprints:
        raise InputError(
            f"Footprints are of CMake projects, and this is a {system.name} project.",
            "'trimtab size APP -- BASELINE_APP' weighs one against the other.",
        )
    table = footprint_table(config)
    targets = (table.app,) if table.baseline in SOURCES else (table.app, table.baseline)
    project = msgspec.structs.replace(
        config.project,
        configure=(*config.project.configure, *plan.options),
        targets=targets,
        scope=(),
        artifacts=(),
    )
    training = config.training if any(each.pgo for each in config.select(table.profiles)) else ()
    return replace(config, project=project, training=training, benchmarks=(), scripts=(), tests=SuiteTable())


def measure_size(project: Project, built: Built, plan: CellPlan) -> MeasuredCell:
    """`project` is of the cell's own config."""
    table = footprint_table(project.config)
    app = _program(built, table.app, "app")
    if table.baseline in SOURCES:
        baseline = linked_baseline = build_baseline(project, built, app, table.baseline)
    else:
        linked_baseline = _output(_program(built, table.baseline, "baseline"))
        baseline = built.shipped[linked_baseline]
    libraries = _libraries(project, built, table, app, linked_baseline)
    counted = [each for each in libraries if each.counted]
    foreign = [each for each in counted if not Path(each.path).is_relative_to(built.build.folder)]
    own = [built.shipped[_output(app)], *(Path(each.path) for each in counted if each not in foreign)]

    app_bytes, baseline_bytes = own[0].stat().st_size + sum(e.bytes for e in counted), baseline.stat().st_size
    files = _by_source_file(project, own, baseline) + [Share(each.name, each.bytes) for each in foreign]
    cell = msgspec.structs.replace(
        empty_cell(plan),
        app_bytes=app_bytes,
        baseline_bytes=baseline_bytes,
        added_bytes=app_bytes - baseline_bytes,
        unpadded_bytes=sum(each.bytes for each in files if each.name != UNMAPPED),
        app_path=str(own[0]),
        baseline_path=str(baseline),
        libraries=libraries,
        files=sorted(files, key=lambda share: -share.bytes),
    )
    return MeasuredCell(cell, own)


def empty_cell(plan: CellPlan) -> Cell:
    return Cell(name=plan.name, values=plan.values, build_type=plan.build_type, profile=plan.profile)


def _program(built: Built, name: str, key: str) -> Target:
    target = built.build.graph.targets.get(name)
    if not (target and target.is_linked):
        raise InputError(
            f"'footprint.{key}' is '{name}', which is not a program.", "Name a target that links the runtime."
        )
    if _output(target) not in built.shipped:
        raise BuildError(f"{name} is not an ELF file in the build folder.", "Footprints are of those alone.")
    return target


def _output(target: Target) -> Path:
    assert target.output is not None
    return target.output.resolve()


def _libraries(
    project: Project, built: Built, table: FootprintTable, app: Target, baseline: Path
) -> list[Library]:
    build = built.build
    links = tuple(
        word for name in build.graph.closure([app.name]) for word in build.graph.targets[name].link_arguments
    )
    ours, theirs = (loaded_libraries(each, build, links) for each in (_output(app), baseline))
    found = []
    for name, path in sorted(ours.items()):
        counted = not any(matches(name, pattern) for pattern in table.provided)
        if name in theirs or not (path or counted):
            continue
        if not path:
            project.warn(f"{app.name} needs {name}, which was not found, and so is not counted.")
            continue
        if path.is_relative_to(build.path):
            path = built.shipped.get(path) or _stripped(project, built, path)
        found.append(Library(name, path.stat().st_size, str(path), counted))
    return found


def _stripped(project: Project, built: Built, linked: Path) -> Path:
    shipped, stripper = built.build.folder / "libraries" / linked.name, built.stripper(project)
    log = built.build.new_log("libraries")
    stripper.ship(linked, shipped, log, strip=project.config.project.strip)
    return shipped


def _by_source_file(project: Project, own: list[Path], baseline: Path) -> list[Share]:
    report = analyse.report(analyse.measure_sides([[*map(str, own)], [str(baseline)]], [_BY_FILE]), _BY_FILE)
    for warning in report.warnings:
        project.warn(warning)
    sizes: Counter[str] = Counter()
    for row in report.rows:
        sizes[row.name.removeprefix("./")] += row.filesize
    return [Share(name, size) for name, size in sizes.items() if size]
