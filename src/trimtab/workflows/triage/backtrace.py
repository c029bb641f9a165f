"""Where a test died, from a debugger and from the symbols of what it ran."""

import os
from dataclasses import replace
from pathlib import Path

from trimtab.base.errors import ToolMissingError
from trimtab.base.model.triage import Finding
from trimtab.measure.tests.suite import Suite
from trimtab.systems.testing import exit_causes
from trimtab.toolchain.crash_watch import CrashWatch
from trimtab.toolchain.debugger import ForkSide, Stack, source_line
from trimtab.toolchain.elf import function_extents, is_elf

_STACKS_SHOWN = 3
_EMPTIED_SHOWN = 5
_HANG_SECONDS = 2.0
_ATTACHING_SECONDS = 60.0
_SIDES: tuple[ForkSide, ...] = ("parent", "child")


def backtrace(watch: CrashWatch, suite: Suite, baseline: Suite, finding: Finding, tries: int) -> str:
    """Also names the signal in `finding`, where a wrapper had swallowed it."""
    stacks: list[Stack] = []
    try:
        for _ in range(tries):
            if stacks := _stacks(watch, suite, finding):
                break
    except ToolMissingError as error:
        return f"No backtrace: {error}"
    if not stacks:
        crashed = finding.signal and f"It did not crash in {tries} run(s) under {watch.debugger.tool.name}."
        return crashed or ""
    last = stacks[-1].signal
    if last and not finding.signal and finding.death and finding.death.kind in ("exit", "check"):
        # A death test crashes its children on purpose, and on the baseline too.
        if len(_stacks(watch, baseline, finding)) >= len(stacks):
            return ""
        finding.why += f" A child died of {last}."
        finding.signal, finding.death = last, exit_causes.of_child(finding.death, last)
    shown = list(dict.fromkeys(stacks))[-_STACKS_SHOWN:]
    parts = [f"{_title(stack)}\n{stack.text.strip()}" for stack in reversed(shown)]
    programs = {Path(each.program or suite.runner.invocation(finding.name).argv[0]) for each in shown}
    return "\n\n".join([*parts, *_emptied_functions(suite, baseline, programs)])


def _title(stack: Stack) -> str:
    program = os.path.basename(stack.program) or "It"
    return f"{program} received {stack.signal}:" if stack.signal else f"{program} was still running:"


def _stacks(watch: CrashWatch, suite: Suite, finding: Finding) -> list[Stack]:
    command = suite.runner.invocation(finding.name)
    runs = [suite.outcomes.get(finding.name), *suite.history.get(finding.name, [])]
    hangs = [each.seconds for each in runs if each and each.hung]
    # Before the runner's own timeout, where the command is CTest.
    seconds = max(_HANG_SECONDS, 0.8 * min(hangs)) if hangs else command.timeout + _ATTACHING_SECONDS
    command, symbols = replace(command, timeout=seconds), suite.built.build.folder / "ship"
    with suite.addresses():
        suite.meter.runs += 1
        stacks = watch.stacks(command, symbols, finding.signal)
        # The watch can't reach a static program or a cleared environment, or outdo a program's own handler.
        for side in _SIDES if finding.steady and finding.signal not in (None, "SIGKILL") else ():
            if not stacks:
                suite.meter.runs += 1
                stacks += filter(None, [watch.debugger.launch(command, side, symbols, watch.log)])
    return stacks


def _emptied_functions(suite: Suite, baseline: Suite, programs: set[Path]) -> list[str]:
    """Clang leaves no code for a function that it proves undefined. A call to one runs on into the next
    function, so no backtrace can show it."""
    build, notes = suite.built.build, []
    linked = build.linked_files(build.graph.targets)
    loaded = build.graph.closure(name for name, path in linked.items() if path in programs)
    theirs = baseline.built.build.linked_files(loaded & baseline.built.build.graph.targets.keys())
    for name in sorted(loaded & linked.keys() & theirs.keys()):
        ours, other = build.as_linked(linked[name]), baseline.built.build.as_linked(theirs[name])
        if not (is_elf(ours) and is_elf(other)):
            continue
        empty = [each.split(".")[0] for each, (_, size) in function_extents(ours).items() if not size]
        before = function_extents(other)
        for function in (each for each in empty if before.get(each, (0, 0))[1]):
            from trimtab.binary.names.demangle import (
                demangle_all,
            )  # NumPy's threads must not run during timing

            place = source_line(other, before[function][0])
            [shown] = demangle_all([function], short=False)
            notes.append(
                f"{shown}{f' ({place})' if place else ''} has no code "
                "under this profile: the compiler took it for undefined behaviour. "
                "A call to it runs on into whatever follows."
            )
    return notes[:_EMPTIED_SHOWN]
