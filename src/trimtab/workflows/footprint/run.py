"""Runs a cell's app: the smallest cell is no use if it no longer works."""

from trimtab.base.config.commands import check_placeholders, split_command
from trimtab.base.config.footprint import footprint_table
from trimtab.base.model.workload import Workload
from trimtab.base.process.run import find_program, run
from trimtab.build.build import Built
from trimtab.build.project import Project
from trimtab.build.workloads import on_device


def app_command(given: bool | str | tuple[str, ...]) -> tuple[str, ...]:
    if isinstance(given, bool):
        return ("{app}",) if given else ()
    check_placeholders(words := split_command(given), ("app",))
    return words


def run_app(project: Project, built: Built, command: tuple[str, ...]) -> str | None:
    """Why it fails, if it does."""
    project.require_device("The footprint's app")
    build, config = built.build, project.config
    app = str(build.graph.targets[footprint_table(config).app].output)
    workload = Workload(tuple(each.replace("{app}", app) for each in command), config.folder)
    ready = on_device(project, build, project.bind(workload, build))
    with project.progress.step("run the app"):
        argv = [find_program(ready), *ready.argv[1:]]
        result = run(argv, cwd=ready.cwd, env=ready.env, timeout=ready.timeout, log=build.new_log("run"))
    return None if result.ok else f"It builds, but its app {result.ending.rstrip('.')}."
