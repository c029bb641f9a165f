"""Times any commands against the first."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from trimtab.bench.race import Race, measurements, run_race, series_name, too_short
from trimtab.bench.rounds import Contender, Rounds
from trimtab.errors import InputError
from trimtab.model.progress import Progress
from trimtab.model.timing import MIN_ROUNDS, MOST_ROUNDS, CompareResult, TimingLimits
from trimtab.model.workload import Metric, ResultFormat, Workload
from trimtab.process.stopwatch import Stopwatch, find_program
from trimtab.store.files import cache_scratch, fresh_copy
from trimtab.toolchain.elf import is_elf

_MIRRORED_LEVELS = 2  # enough for $ORIGIN/../lib
_LARGEST_COPIED = 256 * 1024 * 1024


def compare_commands(
    commands: Sequence[tuple[str, Workload]],
    *,
    metric: Metric,
    format: ResultFormat | None,
    limits: TimingLimits,
    copies: bool,
    progress: Progress,
) -> CompareResult:
    """`commands` holds each one's label and workload, the baseline first."""
    if len(commands) < 2:
        raise InputError("There is nothing to compare.", "Give two or more commands, each in quotes.")
    if not MIN_ROUNDS <= limits.max_rounds <= MOST_ROUNDS:
        raise InputError(
            f"Can't run {limits.max_rounds} rounds.", f"Give a number from {MIN_ROUNDS} to {MOST_ROUNDS}."
        )
    if not limits.max_seconds > 0:
        raise InputError(f"The time limit is {limits.max_seconds:g}.", "Give a number of seconds above zero.")
    if metric not in ("wall", "cpu"):
        raise InputError(f"There is no metric '{metric}'.", "Use wall or cpu.")
    programs = [Path(find_program(workload)) for _, workload in commands]
    # Labels can repeat, as when a command is timed against itself.
    contenders = [Contender(str(index), workload) for index, (_, workload) in enumerate(commands)]
    labels = [label for label, _ in commands]
    warnings = []
    with cache_scratch() as scratch, Stopwatch(scratch) as stopwatch, progress.step("timing") as step:
        rounds = Rounds(stopwatch, format)
        copyable = copies and len(set(programs)) > 1 and all(map(_can_copy, contenders, programs))
        if copyable and (copied := _from_copies(contenders, programs, scratch, rounds)):
            contenders = copied
        elif copyable:
            warnings.append(
                "A program failed when run from a copy, so all ran in place. That can skew times by 2%."
            )
        race = Race("", metric, contenders, [(each.name, "0") for each in contenders[1:]])
        for contender in contenders:  # a broken command should not cost the user a whole race
            rounds.warm_up(contender, must_pass=True)
        found = run_race(race, rounds, limits, progress)
        step.outcome = f"{len(contenders[0].laps)} rounds"
    for label, contender in zip(labels, contenders, strict=True):
        contender.raise_failure()
        if problem := too_short(contender):
            warnings.append(f"`{label}` {problem}")
    return CompareResult(
        baseline=labels[0],
        comparisons=[
            msgspec.structs.replace(
                each, name=series_name(label, each.name.removeprefix("/")), benchmark=label
            )
            for label, pair in zip(labels[1:], race.pairs, strict=True)
            for each in found[pair]
        ],
        measurements=[
            each
            for label, contender in zip(labels, contenders, strict=True)
            for each in measurements(label, metric, contender)
        ],
        warnings=warnings,
    )


def _can_copy(contender: Contender, program: Path) -> bool:
    """A program on PATH or behind a link, such as an interpreter, may depend on where it is."""
    return (
        "/" in contender.workload.argv[0]
        and not program.is_symlink()
        and os.access(program, os.R_OK)
        and is_elf(program)
        and program.stat().st_size <= _LARGEST_COPIED
    )


def _from_copies(
    contenders: Sequence[Contender], programs: Sequence[Path], scratch: Path, rounds: Rounds
) -> list[Contender] | None:
    copied = []
    for contender, program in zip(contenders, programs, strict=True):
        try:
            copy = _place_among_links(program.resolve(), scratch / contender.name)
        except OSError:  # Windows keeps symbolic links for administrators
            return None
        renew = partial(fresh_copy, program, copy)
        renew()
        workload = replace(contender.workload, argv=(str(copy), *contender.workload.argv[1:]))
        copied.append(Contender(contender.name, workload, renew=renew))
        rounds.warm_up(copied[-1], must_pass=False)
        if copied[-1].failure:
            return None
    return copied


def _place_among_links(program: Path, folder: Path) -> Path:
    """A path for the program's copy, from which its neighbours are where it expects them."""
    for step in reversed([program, *program.parents[:-1]][:_MIRRORED_LEVELS]):
        folder.mkdir()
        for neighbour in step.parent.glob("*"):
            if neighbour != step:
                (folder / neighbour.name).symlink_to(neighbour)
        folder /= step.name
    return folder
