"""What a suite's passing tests vouch for."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import msgspec

from trimtab.base.errors import some_of
from trimtab.base.model.graph import names_program
from trimtab.base.model.suite import Outcomes
from trimtab.measure.executed import Loads, executed_by, loads_of
from trimtab.measure.tests.suite import Suite
from trimtab.toolchain.tracer import Trace

# GoogleTest puts a parameter's bytes or address into its test's name, and those differ between builds.
_UNSTEADY = re.compile(r"\b0x[0-9a-f]{6,}|\d+-byte object <[^>]*>")


class SuiteCoverage(msgspec.Struct):
    ran: tuple[str, ...]
    vouches: bool
    idle: tuple[str, ...]
    warnings: list[str]


def coverage_of(suite: Suite, trace: Trace) -> SuiteCoverage:
    """`trace` is of the suite's own pass."""
    project, built = suite.project, suite.built
    commands = {name: suite.runner.needs(name) for name in suite.outcomes}
    passed = [name for name, each in suite.outcomes.items() if each.result == "passed"]
    loads = _loads(suite, trace, [commands[name] for name in passed])
    by_program = _tests_by_program(suite, loads, commands)
    linked_from = _linked_from(suite, trace, loads)
    if others := commands.keys() - passed:
        # A test that failed or skipped vouches for nothing, whatever it loaded.
        ours = {each for each, tests in by_program.items() if not others.issuperset(tests)}
        unnamed = others.difference(*by_program.values())
        is_clear = executed_by(project, built, {each: loads[each] for each in ours}, linked_from).vouching
        if unnamed and passed and suite.runner.is_repeatable and not is_clear:
            with project.tracer.tracing() as trace:
                suite.together(suite.jobs, passed, ())
            loads = _loads(suite, trace, [commands[name] for name in passed])
        loads = {each: files for each, files in loads.items() if each in ours or each not in by_program}
    executed = executed_by(project, built, loads if passed else {}, linked_from)
    idle, warnings = set[str](), []
    for program, instead in sorted(executed.idle.items()):
        tests = [] if program in executed.vouching else sorted(set(by_program.get(program, ())) - others)
        idle.update(tests)
        named = f" These vouch for nothing: {some_of(tests)}." if tests else ""
        warnings.append(f"In the tests, {os.path.basename(program)} runs {instead}.{named}")
    return SuiteCoverage(
        tuple(sorted(executed.shipped)), bool(executed.vouching), tuple(sorted(idle)), warnings
    )


def unrun_tests(wanted: Sequence[str], outcomes: Outcomes) -> list[str]:
    """Those that were skipped, or are not there at all."""
    ran = {name for name, each in outcomes.items() if each.result != "skipped"}
    renamed = Counter(_UNSTEADY.sub("", name) for name in ran.difference(wanted))
    unrun = []
    for name in (each for each in wanted if each not in ran):
        renamed[key := _UNSTEADY.sub("", name)] -= 1
        unrun += [name] * (renamed[key] < 0)
    return unrun


def _loads(suite: Suite, trace: Trace, commands: Collection[str]) -> Loads:
    return loads_of(
        suite.project, suite.built, trace, " ".join(set(commands)), suite.project.config.tests.env
    )


def _tests_by_program(suite: Suite, loads: Loads, commands: dict[str, str]) -> dict[str, list[str]]:
    """For the build's programs that ran, the tests whose commands name them."""
    found = defaultdict(list)
    for program in (each for each in loads if each.startswith(str(suite.built.build.path))):
        for name in (name for name, command in commands.items() if names_program(command, program)):
            found[program].append(name)
    return found


def _linked_from(suite: Suite, trace: Trace, loads: Loads) -> dict[str, set[str]]:
    """Where only the main build is in the graph, a test program is known by what its link read."""
    build = suite.built.build
    inputs = suite.project.journal(build).inputs()
    read = (inputs.by_output if inputs else {}) | {os.path.realpath(k): v for k, v in trace.read.items() if k}
    found = {}
    for program in loads.keys() - set(map(str, build.linked_files(build.graph.targets).values())):
        files = set(map(os.path.realpath, read.get(program, ())))
        found[program] = files.union(*(read.get(each, ()) for each in files if each.endswith(".o")))
    return found | suite.runner.linked_from()
