"""What decides whether a change is worth trying on a project."""

from trimtab.base.process.compiler_wrapper import CXX_SUFFIXES
from trimtab.build.project import Project
from trimtab.toolchain.arguments import optimisation_flag


def traits_of(project: Project) -> frozenset[str]:
    """All but its kind of compiler, which a choice may change."""
    baseline, compiler = project.baseline, project.toolchain.compiler
    kinds = {baseline.graph.targets[name].kind for name in baseline.scope.inside}
    compiles = baseline.scoped_compiles
    levels = {optimisation_flag(each.arguments) for each in compiles}
    found = {
        "program": "executable" in kinds,
        "shared": "shared" in kinds,
        "c++": any(file.endswith(CXX_SUFFIXES) for each in compiles for file in each.sources),
        "own-O3": levels <= {"-O3", "-Copt-level=3"},
        "firmware": "firmware" in project.resolver.facts.traits,
        "trains": bool(project.config.training) and project.device.can_run(compiler.platform),
    }
    return frozenset(name for name, is_so in found.items() if is_so)
