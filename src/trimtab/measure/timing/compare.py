"""Times any commands against the first."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from trimtab.base.errors import InputError
from trimtab.base.model.progress import Progress
from trimtab.base.model.timing import MIN_ROUNDS, MOST_ROUNDS, CompareResult, TimingLimits
from trimtab.base.model.workload import Metric, ResultFormat, Workload
from trimtab.base.process.run import find_program
from trimtab.base.process.stopwatch import Stopwatch
from trimtab.base.store.files import cache_scratch, fresh_copy
from trimtab.measure.timing.paired import PairedBenchmark, measurements, run_paired, series_name, too_short
from trimtab.measure.timing.rounds import Candidate, Rounds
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
    candidates = [Candidate(str(index), workload) for index, (_, workload) in enumerate(commands)]
    labels = [label for label, _ in commands]
    warnings = []
    with cache_scratch() as scratch, Stopwatch(scratch) as stopwatch, progress.step("timing") as step:
        rounds = Rounds(stopwatch, format, allowing_status="pass --ignore-failure.")
        copyable = copies and len(set(programs)) > 1 and all(map(_can_copy, candidates, programs))
        if copyable and (copied := _from_copies(candidates, programs, scratch, rounds)):
            candidates = copied
        elif copyable:
            warnings.append(
                "A program failed when run from a copy, so all ran in place. That can skew times by 2%."
            )
        race = PairedBenchmark("", metric, candidates, [(each.name, "0") for each in candidates[1:]])
        for candidate in candidates:  # a broken command should not cost the user a whole race
            rounds.warm_up(candidate, must_pass=True)
        found = run_paired(race, rounds, limits, progress)
        step.outcome = f"{len(candidates[0].samples)} rounds"
    for label, candidate in zip(labels, candidates, strict=True):
        candidate.raise_failure()
        if problem := too_short(candidate):
            warnings.append(f"`{label}` {problem}")
        if candidate.statuses != {0}:
            statuses = " or ".join(map(str, sorted(candidate.statuses)))
            is_odd = candidate.statuses != candidates[0].statuses or len(candidate.statuses) > 1
            doubt = " The runs ended differently, so they may not have done the same work." * is_odd
            warnings.append(f"`{label}` exited with status {statuses}, which was ignored.{doubt}")
        elif candidates[0].statuses != {0}:
            warnings.append(f"`{label}` succeeds where the baseline fails, so it may not do the same work.")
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
            for label, candidate in zip(labels, candidates, strict=True)
            for each in measurements(label, metric, candidate)
        ],
        warnings=warnings,
    )


def _can_copy(candidate: Candidate, program: Path) -> bool:
    """A program on PATH or behind a link, such as an interpreter, may depend on where it is."""
    return (
        "/" in candidate.workload.argv[0]
        and not program.is_symlink()
        and os.access(program, os.R_OK)
        and is_elf(program)
        and program.stat().st_size <= _LARGEST_COPIED
    )


def _from_copies(
    candidates: Sequence[Candidate], programs: Sequence[Path], scratch: Path, rounds: Rounds
) -> list[Candidate] | None:
    copied = []
    for candidate, program in zip(candidates, programs, strict=True):
        try:
            copy = _place_among_links(program.resolve(), scratch / candidate.name)
        except OSError:  # Windows keeps symbolic links for administrators
            return None
        renew = partial(_renew, program, copy)
        renew(0)
        workload = replace(candidate.workload, argv=(str(copy), *candidate.workload.argv[1:]))
        copied.append(Candidate(candidate.name, workload, renew=renew))
        rounds.warm_up(copied[-1], must_pass=False)
        if copied[-1].failure:
            return None
        if copied[-1].statuses != {0}:  # a failure that is ignored may be the copy's own
            rounds.warm_up(candidate, must_pass=True)
            if candidate.statuses != copied[-1].statuses:
                return None
    return copied


def _renew(program: Path, copy: Path, layout: int) -> None:
    fresh_copy(program, copy)


def _place_among_links(program: Path, folder: Path) -> Path:
    """A path for the program's copy, from which its neighbours are where it expects them."""
    for step in reversed([program, *program.parents[:-1]][:_MIRRORED_LEVELS]):
        folder.mkdir()
        for neighbour in step.parent.glob("*"):
            if neighbour != step:
                (folder / neighbour.name).symlink_to(neighbour)
        folder /= step.name
    return folder
