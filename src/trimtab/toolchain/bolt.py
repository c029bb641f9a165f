"""Drives llvm-bolt, which lays out a linked file again by a profile of it."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from trimtab.base.errors import BuildError, ToolMissingError
from trimtab.base.process.run import run
from trimtab.toolchain.compiler import Compiler
from trimtab.toolchain.programs import TOOL_TIMEOUT, first_found, version_of, versions_on_path, which

INSTRUMENT = ("-instrument", "-no-huge-pages")
COUNTS = "counts"  # the file that a watched program writes, over any earlier one
MARK_SECTION = ".note.bolt_info"
STATIC_REFUSAL = "requires -instrumentation-sleep-time"  # it instruments a static program only with a watcher
INSTALL_HINT = "apt install bolt-19 libbolt-19-dev llvm-19"

_DEBUG_INFO = "-update-debug-sections"
_BRANCH_RECORDS = ("record", "--quiet", "--no-buildid-cache", "-e", "cycles:u", "-j", "any,u")
# perf puts its own folders first on PATH, /usr/bin among them.
_WITH_PATH = ("/bin/sh", "-c", 'PATH=$1; shift; exec "$@"', "sh")
_SAFE_STRIP = 19  # llvm-strip 14 and 16 corrupt BOLT's output
# A process of BOLT's own writes the counts, within a second of the run's end, however the program left.
_WATCHER = (
    "-instrumentation-sleep-time=3600",
    "-instrumentation-no-counters-clear",
    "-instrumentation-wait-forks",
)
_MOST_ATTEMPTS = 40
_UNFIT = re.compile(r"original \.text too small.*?(\d+ bytes needed, have \d+ bytes) available")
_SAMPLED = re.compile(r"[12] ((?:\\ |\S)+) ")
_CULPRIT = re.compile(
    r"^BOLT-ERROR:.* in (?:function )?([^\s(]+?)(?:\(\*\d+\))?(?:[.:,]?\s|\.?$)", re.MULTILINE
)


def sampled_functions(samples: Path) -> set[str]:
    """By BOLT's own names. A record starts with 1 where a symbol follows, or 2 for a local one."""
    with samples.open(errors="replace") as records:
        return {found[1].replace("\\ ", " ") for line in records if (found := _SAMPLED.match(line))}


def branch_recorder(records: Path, search_path: str) -> tuple[str, ...]:
    """A prefix for a command, which gets `search_path` as its PATH."""
    return (str(which("perf")), *_BRANCH_RECORDS, "-o", str(records), "--", *_WITH_PATH, search_path)


def _installed(name: str, preferred: Path | None) -> list[Path]:
    return [*filter(None, [preferred and which(preferred), *versions_on_path(name), which(name)])]


def _major(tool: Path) -> int:
    """By its name, or else by asking it."""
    number = re.search(r"-(\d+)$", tool.name) or re.match(r"(\d+)", version_of(tool))
    return int(number[1]) if number else 0


@dataclass(frozen=True)
class BoltResult:
    functions: int
    profiled: int
    stale: int
    skipped: tuple[str, ...]
    kept_debug_info: bool


@dataclass(frozen=True)
class Bolt:
    tool: Path
    merge: Path
    strip: Path
    objcopy: Path
    install_hint: str = INSTALL_HINT

    @staticmethod
    def find(compiler: Compiler, *, newest: bool = False) -> "Bolt":
        """Any BOLT takes any compiler's output. The newest is taken, but for a Clang that has its own."""
        if sys.platform != "linux":
            raise ToolMissingError("BOLT works on Linux only.", "Leave out the bolt profile.")
        if compiler.platform.system != "linux":
            raise ToolMissingError(
                f"BOLT can't take programs for {compiler.platform.triple}.", "Leave out the bolt profile."
            )
        own = None
        if compiler.family == "clang":  # another compiler's version says nothing of LLVM's
            own = first_found([compiler.path.resolve().with_name("llvm-bolt"), f"llvm-bolt-{compiler.major}"])
        found = own if own and not newest else max(_installed("llvm-bolt", own), key=_major, default=None)
        if not found:
            raise ToolMissingError("llvm-bolt was not found.", INSTALL_HINT)
        tool = found.resolve()  # only from its real path does it find its runtime library

        def companion(name: str) -> Path:
            """The one beside BOLT, unless a later one is safer."""
            if installed := _installed(name, tool.with_name(name)):
                if name == "merge-fdata":
                    return installed[0]
                is_safe = (each for each in installed if _major(each) >= _SAFE_STRIP)
                return next(is_safe, None) or max(installed, key=_major)
            raise ToolMissingError(f"BOLT needs {name}, which was not found.", INSTALL_HINT)

        return Bolt(tool, companion("merge-fdata"), companion("llvm-strip"), companion("llvm-objcopy"))

    def instrument(
        self, linked: Path, output: Path, samples: PurePath, log: Path, *, watched: bool = False
    ) -> tuple[str, ...]:
        """Makes a file that writes its counts into the folder `samples`. Returns the functions skipped."""
        naming = _WATCHER if watched else ("-instrumentation-file-append-pid",)  # BOLT refuses both at once
        options = [f"-instrumentation-file={samples / COUNTS}", *naming]
        return self._rewrite(linked, output, [*INSTRUMENT, *options], (), log)[1]

    def can_record_branches(self, scratch: Path) -> bool:
        if not (which("perf") and which(self.tool.with_name("perf2bolt"))):
            return False
        return run([*branch_recorder(scratch / "probe.data", os.defpath), "true"], timeout=TOOL_TIMEOUT).ok

    def convert_records(self, linked: Path, records: Path, output: Path, log: Path) -> bool:
        output.parent.mkdir(parents=True, exist_ok=True)
        return run([self.tool.with_name("perf2bolt"), "-p", records, "-o", output, linked], log=log).ok

    def merge_samples(self, samples: Path, merged: Path, log: Path) -> bool:
        """Returns False if there was nothing to merge."""
        if not any(file.stat().st_size for file in samples.glob("*")):
            return False
        for empty in [file for file in samples.iterdir() if not file.stat().st_size]:
            empty.unlink()
        result = run([self.merge, samples, "-o", merged], log=log)
        if not result.ok:
            raise BuildError(f"merge-fdata failed: {result.complaint}", log=log)
        return True

    def optimise(
        self,
        linked: Path,
        output: Path,
        samples: Path,
        options: Sequence[str],
        log: Path,
        skip: Sequence[str] = (),
    ) -> BoltResult:
        options = [f"-data={samples}", *options]
        kept_debug_info = True
        try:
            said, skipped = self._rewrite(linked, output, [*options, _DEBUG_INFO], skip, log)
        except BuildError:  # its DWARF rewriter is the part that fails most
            kept_debug_info = False
            said, skipped = self._rewrite(linked, output, options, skip, log)
        if unfit := _UNFIT.search(said):  # it only warns, and puts the code after the old
            raise BuildError(
                f"BOLT's code for {linked.name} does not fit in the old text: {unfit[1]}.",
                "Set bolt_split = false, or bolt_old_text = false.",
                log,
            )
        counts = re.search(r"(\d+) out of (\d+) functions in the binary", said)
        if not counts:
            raise BuildError("BOLT did not say how many functions its profile covers.", log=log)
        stale = re.search(r"(\d+) \(.*\) functions? ha(?:ve|s) invalid \(possibly stale\) profile", said)
        return BoltResult(
            int(counts[2]), int(counts[1]), int(stale[1]) if stale else 0, skipped, kept_debug_info
        )

    def pad(
        self,
        linked: Path,
        output: Path,
        samples: Path,
        options: Sequence[str],
        padding: Mapping[str, int],
        log: Path,
        skip: Sequence[str],
    ) -> None:
        """As `optimise`, with so many bytes after each of these functions."""
        listed = ",".join(f"{re.sub(r'[^A-Za-z0-9_/]', '.', name)}:{size}" for name, size in padding.items())
        self._rewrite(linked, output, [f"-data={samples}", *options, f"-pad-funcs={listed}"], skip, log)

    def _rewrite(
        self, linked: Path, output: Path, options: Sequence[str], skip: Sequence[str], log: Path
    ) -> tuple[str, tuple[str, ...]]:
        """Runs BOLT, and again without each function that it names in an error."""
        skipped = list(skip)
        output.parent.mkdir(parents=True, exist_ok=True)
        for _ in range(_MOST_ATTEMPTS):
            start = log.stat().st_size if log.exists() else 0
            skipping = [f"-skip-funcs={','.join(map(re.escape, skipped))}"] if skipped else []
            if len(skipped) > _MOST_ATTEMPTS:  # one argument can't hold them all
                listing = output.with_name(f"{output.name}.skipped")
                listing.write_text("".join(f"{re.escape(name)}\n" for name in skipped))
                skipping = [f"-skip-funcs-file={listing}"]
            result = run([self.tool, linked, *options, *skipping, "-o", output], log=log)
            with log.open("rb") as file:  # its summary comes first, so the end of its output won't do
                file.seek(start)
                said = "".join(os.fsdecode(line) for line in file if line.startswith(b"BOLT-"))
            if result.ok:
                return said, tuple(skipped)
            culprits = [name for name in dict.fromkeys(_CULPRIT.findall(said)) if name not in skipped]
            if not culprits:
                break
            skipped += culprits
        raise BuildError(f"BOLT could not rewrite {linked.name}: {result.complaint}", log=log)
