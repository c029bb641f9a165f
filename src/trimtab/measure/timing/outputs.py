"""Compares what each build prints with what the baseline prints, over all the timed runs."""

import math
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile, zip_longest
from pathlib import Path

from trimtab.base.model.evaluation import OutputCheck
from trimtab.base.store.files import digest, file_digest

_MOST_TRACKED_LINES = 100_000  # when the baseline varies; a steady output is compared whole
_MOST_KEPT_OUTPUTS = 8
_LONGEST_LINE = 1 << 20
_CHANCE = 0.05
_NOTHING_TO_COMPARE = "it prints nothing that can be compared. Name the files that it writes in 'outputs'"


@dataclass
class _Seen:
    """One build's outputs, with masks applied."""

    runs: Counter[str] = field(default_factory=Counter)
    files: dict[str, Path] = field(default_factory=dict)  # the first few distinct ones
    known: dict[str, str] = field(default_factory=dict)  # raw digest: masked digest
    statuses: Counter[int] = field(default_factory=Counter)


class OutputChecker:
    def __init__(self, benchmark: str, baseline: str, mask: Sequence[str], scratch: Path) -> None:
        self._benchmark = benchmark
        self._baseline = baseline
        self._masks = [re.compile(pattern) for pattern in mask]
        self._scratch = scratch
        self._seen: dict[str, _Seen] = {}
        self._steady: Counter[int] = Counter()  # hashes of the lines that every baseline run printed
        self._line_counts: set[int] = set()

    def record(self, name: str, outputs: Sequence[Path], build: Path, status: int = 0) -> None:
        """Notes one run. `build` is the build folder, whose own path may appear in the output."""
        seen = self._seen.setdefault(name, _Seen())
        seen.statuses[status] += 1
        raw = digest([file_digest(path) if path.is_file() else None for path in outputs])
        if raw not in seen.known:
            masked = self._scratch / "masked"
            seen.known[raw] = key = self._write_masked(outputs, build, masked)
            if key not in seen.runs:
                if name == self._baseline and seen.runs:
                    self._narrow_steady_lines(masked)
                if len(seen.files) < _MOST_KEPT_OUTPUTS:
                    seen.files[key] = Path(shutil.move(masked, self._scratch / f"{name}-{key[:16]}"))
        seen.runs[seen.known[raw]] += 1

    def check(self, name: str) -> OutputCheck:
        """An exit status that the baseline never gave counts as other output."""
        ours, theirs = self._seen[self._baseline].statuses, self._seen[name].statuses
        found = self._check_text(name)
        if found.outcome == "changed" or not (odd := [each for each in theirs if each not in ours]):
            return found
        detail = f"it exits with status {odd[0]}, and the baseline with {ours.most_common(1)[0][0]}"
        return self._blamed(detail, sum(theirs[each] for each in odd), theirs.total(), ours.total())

    def _check_text(self, name: str) -> OutputCheck:
        ours, theirs = self._seen[self._baseline], self._seen[name]
        reference = next(iter(ours.files.values()))
        varies = len(ours.runs) > 1
        if varies and not self._steady:
            return OutputCheck(self._benchmark, "unchecked", "every line varies between the baseline's runs")
        examined = [key for key in theirs.runs if key in theirs.files or not varies]
        wrong = [
            key for key in examined if key not in ours.runs and not (varies and self._fits(theirs.files[key]))
        ]
        if not wrong and not self._holds_content(reference, varies):
            return OutputCheck(self._benchmark, "unchecked", _NOTHING_TO_COMPARE)
        if not wrong:
            ignored = min(max(self._line_counts), _MOST_TRACKED_LINES) - self._steady.total() if varies else 0
            note = f"apart from {ignored} line(s) that vary between the baseline's runs" if varies else None
            return OutputCheck(self._benchmark, "same", note)

        detail = self._first_difference(reference, theirs.files[wrong[0]], varies)
        bad, runs = (sum(theirs.runs[key] for key in keys) for keys in (wrong, examined))
        return self._blamed(detail, bad, runs, ours.runs.total())

    def _blamed(self, detail: str, bad: int, runs: int, baseline_runs: int) -> OutputCheck:
        # Fisher's exact test: the chance that all odd runs fell to this build if the baseline has them too.
        if bad == runs or math.comb(runs, bad) / math.comb(runs + baseline_runs, bad) < _CHANCE:
            return OutputCheck(
                self._benchmark, "changed", detail if bad == runs else f"in {bad} of {runs} runs, {detail}"
            )
        return OutputCheck(
            self._benchmark,
            "unchecked",
            f"in {bad} of {runs} runs, too few to blame it, {detail}",
            differs=True,
        )

    def _holds_content(self, reference: Path, varies: bool) -> bool:
        return any(line.strip() and (not varies or hash(line) in self._steady) for line in _lines(reference))

    def _write_masked(self, outputs: Sequence[Path], build: Path, masked: Path) -> str:
        with masked.open("wb") as file:
            for path in outputs:
                if not path.is_file():
                    file.write(b"[%s was not written]\n" % os.fsencode(path.name))
                    continue
                with path.open("rb") as source:
                    # Whole blocks of lines, since a loop over each would show in trimtab's own time.
                    while block := source.read(_LONGEST_LINE) + source.readline(_LONGEST_LINE):
                        block = block.replace(os.fsencode(build), b"{build}")
                        if self._masks:
                            block = b"".join(line for line in block.splitlines(True) if self._unmasked(line))
                        file.write(block)
        return file_digest(masked)

    def _unmasked(self, line: bytes) -> bool:
        text = line.decode(errors="replace").rstrip("\r\n")
        return not any(mask.search(text) for mask in self._masks)

    def _narrow_steady_lines(self, output: Path) -> None:
        if not self._line_counts:
            self._steady, count = _tally(next(iter(self._seen[self._baseline].files.values())))
            self._line_counts.add(count)
        lines, count = _tally(output)
        self._steady &= lines
        self._line_counts.add(count)

    def _fits(self, output: Path) -> bool:
        """Order is left out of it, since threads often print in any order."""
        missing, count = self._steady.copy(), 0
        for count, line in enumerate(_lines(output), 1):  # noqa: B007
            if (key := hash(line)) in missing:
                missing[key] -= 1
        return not +missing and (len(self._line_counts) > 1 or count in self._line_counts)

    def _first_difference(self, reference: Path, output: Path, varies: bool) -> str:
        for number, (before, after) in enumerate(zip_longest(_lines(reference), _lines(output)), 1):
            if before != after and (
                not varies or before is None or after is None or hash(before) in self._steady
            ):
                shared = takewhile(
                    lambda pair: pair[0] == pair[1], zip(before or b"", after or b"", strict=False)
                )
                start = max(0, sum(1 for _ in shared) - 30)
                return f"line {number} was {_excerpt(before, start)} and is now {_excerpt(after, start)}"
        return "a line is missing"


def _lines(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.readline(_LONGEST_LINE), b"")


def _tally(path: Path) -> tuple[Counter[int], int]:
    lines = _lines(path)
    tracked = Counter(map(hash, islice(lines, _MOST_TRACKED_LINES)))
    return tracked, tracked.total() + sum(1 for _ in lines)


def _excerpt(line: bytes | None, start: int) -> str:
    if line is None:
        return "absent"
    return ("..." if start else "") + repr(line[start : start + 80].decode(errors="replace").rstrip("\n"))
