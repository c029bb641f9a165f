"""Other layouts of a built profile: the same code, linked in another order."""

from collections.abc import Collection
from pathlib import Path

from trimtab.base.errors import BuildError
from trimtab.base.model.workload import Workload
from trimtab.build.bolt import BoltJob, apply_bolt
from trimtab.build.build import Built
from trimtab.build.project import Project
from trimtab.build.relink import relink_shuffled


def programs_of(built: Built, workload: Workload) -> dict[str, Path]:
    """By target, the files that a bound workload may run: artifacts, those it names, their libraries."""
    tree = built.tree
    used = [*built.shipped_targets, *tree.graph.named_in(workload.text)]
    return {
        name: path
        for name, path in tree.linked_files(tree.graph.closure(used)).items()
        if path.is_relative_to(tree.build)
    }


def make_layout(project: Project, built: Built, targets: Collection[str], seed: int) -> dict[Path, Path]:
    """Stripped files to put in place of the tree's. BOLT trains afresh on each layout."""
    tree, compiler = built.tree, project.toolchain.compiler
    if compiler.platform.system != "linux":
        raise BuildError("Only Linux programs can be linked in other orders.")
    folder = project.workdir.scratch(f"layout-{built.profile.name}")
    log = tree.log("layouts") if seed else tree.new_log("layouts")
    archives = {
        each.output.resolve() for each in tree.graph.targets.values() if each.kind == "static" and each.output
    }
    layout = {}
    for name, place in tree.linked_files(targets).items():
        layout[place] = folder / "linked" / name / place.name
        link = tree.builder.link_command(tree.build, tree.graph.targets[name])
        relink_shuffled(
            link,
            layout[place],
            assembler=link.arguments[:1] if compiler.family == "rustc" else compiler.command,
            archiver=built.flags.archiver or project.toolchain.archiver(),
            archives=archives,
            seed=seed,
            log=log,
        )
    if built.bolt:
        inputs = {tree.build / file.name: layout[tree.build / file.name] for file in built.result.bolt}
        job = BoltJob(project, tree, built.bolt, inputs, folder, log, built.profile.bolt_exclude)
        layout |= apply_bolt(job).outputs(tree)
    stripped = {place: folder / "stripped" / place.relative_to(tree.build) for place in layout}
    for place, linked in layout.items():
        built.stripper(project).ship(linked, stripped[place], log, strip=project.config.project.strip)
    return stripped
