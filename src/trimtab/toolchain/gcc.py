"""GCC, with binutils."""

import os
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from trimtab.base.errors import BuildError
from trimtab.base.model.profile import Profile, Sanitizer
from trimtab.base.process.run import run
from trimtab.toolchain.base import (
    CompilerTool,
    TrainingCoverage,
)
from trimtab.toolchain.gnu import GnuStyle
from trimtab.toolchain.instrumented import (
    distinct_functions,
    distinct_linked_functions,
    output_lines,
    symbols,
)
from trimtab.toolchain.programs import first_found, version_of, which

_FILES_AT_ONCE = 100
_RECORD = r"_?__gcov_\.(\S+?)(?:\.lto_priv\.\d+)?"  # the symbol of a function's record of counters
_WARNING = re.compile(
    r"(?P<file>[^\s:][^:]*):\d+:\d+: warning: (?P<text>.*)\[-W(coverage-mismatch|missing-profile)\]"
)
_FUNCTION = re.compile(r"function [\u2018'](.+?)[\u2019'] (?:does not match|not found)")


class Gcc(GnuStyle):
    def _paired(self, name: str) -> Path | None:
        real = self.compiler.path.resolve()
        beside = [
            real.with_name(name.join(real.name.rsplit(driver, 1)))
            for driver in ("gcc", "g++")
            if driver in real.name
        ]
        if paired := first_found([*beside, f"{name}-{self.compiler.major}"]):
            return paired
        # gcc-ar reports the version of binutils, so only gcov-dump's can be checked.
        plain = which(name)
        fits = plain and (name != "gcov-dump" or version_of(plain).startswith(f"{self.compiler.major}."))
        return plain if fits else None

    def _binutil(self, name: str) -> Path | None:
        """A cross compiler has its own."""
        platform = self.compiler.platform
        return (
            which(name)
            if platform.runs_here
            else first_found([f"{platform.triple}-{name}", self._named(name)])
        )

    def _named(self, name: str) -> str:
        return run([self.compiler.path, f"-print-prog-name={name}"]).output.strip()

    def archiver(self) -> str:
        return str(self._binutil("ar") or "ar")

    def strip_tools(self) -> tuple[Path | None, Path | None]:
        if self.compiler.platform.runs_here:
            return super().strip_tools()
        return self._binutil("strip"), self._binutil("objcopy")

    @cached_property
    def _tools(self) -> dict[str, CompilerTool]:
        package = f"gcc-{self.compiler.major}"
        gold = self._binutil("ld.gold")
        return {
            "linker": CompilerTool(
                "ld.gold" if gold else "ld.mold",
                "identical-code folding",
                gold or self._binutil("ld.mold"),
                "mold",
            ),
            "ar": CompilerTool("gcc-ar", "static libraries under LTO", self._paired("gcc-ar"), package),
            "ranlib": CompilerTool(
                "gcc-ranlib", "static libraries under LTO", self._paired("gcc-ranlib"), package
            ),
            "counts": CompilerTool("gcov-dump", "PGO", self._paired("gcov-dump"), package),
        }

    def tools(self) -> dict[str, CompilerTool]:
        return self._tools

    def sanitizer_runtime(self, sanitizer: Sanitizer) -> Path | None:
        name = "libasan.so" if sanitizer == "address" else "libubsan.so"
        path = Path(run([self.compiler.path, f"-print-file-name={name}"]).output.strip())
        return path.resolve() if path.is_absolute() and path.is_file() else None

    def install_hint(self, profile: Profile) -> str:
        if profile.pgo and self.compiler.major < 10:
            return "PGO needs GCC 10 or later."
        return f"apt install gcc-{self.compiler.major} binutils"

    def merge_counts(self, raw: Path, counts: Path, log: Path) -> TrainingCoverage:
        shutil.copytree(raw, counts, dirs_exist_ok=True)  # each run has merged its own into these
        files = sorted(counts.rglob("*.gcda"))
        listing = raw / "listing.txt"
        for start in range(0, len(files), _FILES_AT_ONCE):
            result = run([self.require("counts"), "-l", *files[start : start + _FILES_AT_ONCE]], log=listing)
            if not result.ok:
                raise BuildError(
                    f"gcov-dump could not read what training wrote: {result.complaint}", log=listing
                )
        totals = Counter[str]()  # by checksums, since several objects may hold one function
        with listing.open(errors="replace") as lines:
            for _, function, count in _arc_counts(lines):
                totals[function] += count
        listing.unlink()
        return TrainingCoverage(len(totals), len(+totals))

    def function_counts(self, counts: Path, listing: Path) -> Counter[tuple[str, str]]:
        """GCC knows a function by a number, so each goes by its object's name."""
        found = Counter[tuple[str, str]]()
        lines = output_lines([self.require("counts"), "-l"], sorted(counts.rglob("*.gcda")), listing)
        for file, function, count in _arc_counts(lines):
            found[f"functions of {re.split('[/#]', file)[-1]}", function] += count
        return found

    def count_functions(self, objects: Mapping[Path, str], linked: Sequence[Path], listing: Path) -> int:
        """-ftest-coverage would list them, but it changes which functions are instrumented."""
        nm, lto_dump = self._binutil("nm"), self._paired("lto-dump")
        found = symbols(nm, [*objects], _RECORD, listing)
        for file in objects.keys() - {file for file, _ in found}:  # nm sees no local symbol of an LTO object
            if lto_dump and b".gnu.lto_" in file.read_bytes():
                lines = output_lines([lto_dump, "-list", "-o", os.devnull], [file], listing)
                found += [(file, name) for line in lines for name in re.findall(rf"{_RECORD}\s", line)]
        compiled = distinct_functions((objects.get(file, ""), name) for file, name in found)
        return max(compiled, distinct_linked_functions(symbols(nm, linked, _RECORD, listing)))

    def unmatched(self, build_log: Iterable[str]) -> dict[str, bool]:
        found = {}
        for warning in filter(None, map(_WARNING.match, build_log)):
            file = Path(warning["file"]).name
            if function := _FUNCTION.search(warning["text"]):
                found[f"{file}:{function[1]}"] = "does not match" in function[0]
            elif "file not found" in warning["text"]:
                found[f"{file}:*"] = False
        return found

    def shows_lto(self, recorded: str) -> bool:
        return recorded.startswith("GNU GIMPLE") or recorded == "-fltrans"  # GCC 10 has a line for each flag


def _arc_counts(listing: Iterable[str]) -> Iterator[tuple[str, str, int]]:
    """For each row of counts from `gcov-dump -l`: its file, its function and its sum."""
    function, is_arcs = "", False
    for line in listing:
        file, _, text = line.partition(".gcda:")
        if not (values := re.fullmatch(r"\s+\d+: ([\d ]+)\s*", text)):
            function, is_arcs = text.partition("FUNCTION ident=")[2] or function, "COUNTERS arcs" in text
        elif is_arcs:
            yield file, function, sum(map(int, values[1].split()))
