"""Weighs each cell of the matrix, and says what each option costs."""

from collections.abc import Sequence
from pathlib import Path

from trimtab.base.config.budgets import matches
from trimtab.base.config.footprint import CellPlan, footprint_table, plan_cells
from trimtab.base.config.load import Config
from trimtab.base.errors import BuildError, InputError, did_you_mean
from trimtab.base.model.footprint import Cell, Footprint
from trimtab.base.model.progress import Prefixed, Progress
from trimtab.base.store.places import default_workdir
from trimtab.base.store.workdir import claim_workdir
from trimtab.build.build import build_or_raise
from trimtab.build.project import REPRODUCIBLE, open_project
from trimtab.workflows.footprint.cell import cell_config, cell_folder, empty_cell, measure_size
from trimtab.workflows.footprint.costs import option_costs
from trimtab.workflows.footprint.run import app_command, run_app


def footprint(
    config: Config,
    workdir: Path | None,
    progress: Progress,
    patterns: Sequence[str] = (),
    fresh: bool = False,
    run: bool = False,
) -> Footprint:
    """A cell that doesn't build says so. If none does, that is raised."""
    table, plans = footprint_table(config), _chosen(plan_cells(config), patterns)
    command = app_command(table.run or run)
    root = claim_workdir(workdir or default_workdir(config.folder)).footprint
    cells: list[Cell] = []
    warnings: list[str] = []
    errors, cleared = [], set()
    for number, plan in enumerate(progress.counting_down(plans, lambda: cells[-1].status != "built"), 1):
        folder = root / cell_folder(plan)
        steps = Prefixed(progress, f"[{number}/{len(plans)}] {plan.variant}")
        anew = fresh and folder not in cleared
        cleared.add(folder)
        try:
            with open_project(
                cell_config(config, plan), folder, steps, fresh=anew, mode=REPRODUCIBLE
            ) as project:
                built = build_or_raise(project, config.profiles[plan.profile])
                cell = measure_size(project, built, plan).cell
                if command:
                    cell.reason = run_app(project, built, command)
                    cell.runs, cell.log = not cell.reason, cell.reason and str(built.build.log("run"))
                cells.append(cell)
                warnings += project.warnings
        except BuildError as error:
            errors.append(error)
            cells.append(cell := empty_cell(plan))
            cell.status, cell.reason, cell.log = "failed", str(error), str(error.log) if error.log else None
    if len(errors) == len(plans):
        raise errors[0]
    return Footprint(
        project=config.name,
        app=table.app,
        baseline=table.baseline,
        cells=cells,
        options=option_costs(plans, cells),
        warnings=list(dict.fromkeys(warnings)),
    )


def _chosen(plans: list[CellPlan], patterns: Sequence[str]) -> list[CellPlan]:
    names = [plan.name for plan in plans]
    for pattern in patterns:
        if not any(matches(name, pattern) for name in names):
            raise InputError(f"No cell matches '{pattern}'.", did_you_mean(pattern, names))
    return [plan for plan in plans if not patterns or any(matches(plan.name, each) for each in patterns)]
