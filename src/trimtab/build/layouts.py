"""Other layouts of a built profile: the same code, linked in another order."""

from collections.abc import Collection
from pathlib import Path

from trimtab.base.errors import BuildError
from trimtab.base.model.workload import Workload
from trimtab.base.store.files import remove_folder
from trimtab.build.bolt import apply_bolt
from trimtab.build.build import Built
from trimtab.build.project import Project
from trimtab.build.relink import relink_shuffled


def programs_of(built: Built, workload: Workload) -> dict[str, Path]:
    """By target, the files that a bound workload may run: artifacts, those it names, their libraries."""
    build = built.build
    used = [*built.shipped_targets, *build.graph.named_in(workload.text)]
    return {
        name: path
        for name, path in build.linked_files(build.graph.closure(used)).items()
        if path.is_relative_to(build.path)
    }


def make_layout(project: Project, built: Built, targets: Collection[str], seed: int) -> dict[Path, Path]:
    """Stripped files for `Built.running`, in a folder of their own. BOLT trains afresh on each layout."""
    build, compiler = built.build, project.toolchain.compiler
    if compiler.platform.system != "linux":
        raise BuildError("Only Linux programs can be linked in other orders.")
    folder = project.workdir.scratch(f"layout-{built.profile.name}-{seed}")
    log = build.log("layouts") if seed else build.new_log("layouts")
    archives = {
        each.output.resolve()
        for each in build.graph.targets.values()
        if each.kind == "static" and each.output
    }
    layout = {}
    for name, place in build.linked_files(targets).items():
        layout[place] = folder / "linked" / name / place.name
        link = build.builder.link_command(build.path, build.graph.targets[name])
        relink_shuffled(
            link,
            layout[place],
            assembler=link.arguments[:1] if compiler.family == "rustc" else compiler.command,
            archiver=built.recipe.flags.archiver or project.toolchain.archiver(),
            archives=archives,
            seed=seed,
            log=log,
        )
    if built.bolt:
        inputs = {build.path / file.name: layout[build.path / file.name] for file in built.result.bolt}
        with built.running({}):
            layout |= apply_bolt(built.bolt_job(project, inputs, folder, log)).outputs(build)
    stripped = {place: folder / "stripped" / place.relative_to(build.path) for place in layout}
    for place, linked in layout.items():
        built.stripper(project).ship(linked, stripped[place], log, strip=project.config.project.strip)
    remove_folder(folder / "linked")
    return stripped
