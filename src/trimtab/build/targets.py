"""Which of a project's targets are built, and which a profile touches."""

import os
from dataclasses import replace

from trimtab.base.config.load import Config
from trimtab.base.config.targets import goals, named_targets, scope_roots, targets_for_tests
from trimtab.base.errors import InputError, did_you_mean
from trimtab.base.model.graph import BuildGraph, Scope, names_program
from trimtab.base.model.profile import Profile
from trimtab.build.folder import Build
from trimtab.systems.headers import includers


def targets_to_build(config: Config, build: Build) -> tuple[str, ...]:
    """The named targets, and the programs that workloads run, which needn't be in scope."""
    is_known = build.builder.has_graph_before_build
    if not (named := named_targets(config, build.graph) if is_known else goals(config.project.targets)):
        return ()
    workloads = [*config.training, *(benchmark.workload for benchmark in config.benchmarks)]
    text = " ".join(each.bound(build.path, config.source).text for each in workloads)
    if is_known:
        run = build.graph.named_in(text)
    else:
        run = [name for name, path in build.builder.programs(build.path).items() if names_program(text, path)]
    return tuple(dict.fromkeys([*named, *run]))


def find_scope(config: Config, profile: Profile, graph: BuildGraph) -> Scope:
    """Refuses a target that the project doesn't have."""
    targets_for_tests(config, graph)
    scope = graph.scope(scope_roots(config, graph) or graph.targets)
    if profile.sets_macros:
        scope = _with_includers(scope, graph)
    return _without_files(scope, profile, graph) if profile.exclude else scope


def _with_includers(scope: Scope, graph: BuildGraph) -> Scope:
    found = includers(graph, scope.inside)
    taking = {file for name in (*scope.inside, *found) for file in graph.targets[name].sources}
    every = {file for target in graph.targets.values() for file in target.sources} if graph.by_file else set()
    return replace(scope, includers=found, unrelated_files=tuple(sorted(every - taking)))


def _without_files(scope: Scope, profile: Profile, graph: BuildGraph) -> Scope:
    names = {file: graph.file_name(file) for name in scope.inside for file in graph.targets[name].sources}
    wanted = set(map(os.path.normpath, profile.exclude))
    if unknown := sorted(wanted - set(names.values())):
        raise InputError(
            f"'{profile.name}' excludes '{unknown[0]}', which is no source file in scope.",
            did_you_mean(unknown[0], set(names.values())),
        )
    excluded = {file for file, name in names.items() if name in wanted}
    partial = tuple(
        (target.name, tuple(file for file in target.sources if file not in excluded))
        for target in map(graph.targets.__getitem__, scope.inside)
        if excluded.intersection(target.sources)
    )
    return replace(scope, excluded=tuple(sorted(excluded)), partial=partial)
