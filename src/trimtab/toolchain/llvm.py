"""What Clang and rustc share: LLVM's tools, its counts and its warnings about them."""

import io
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from elftools.common.construct_utils import ULEB128

from trimtab.base.errors import BuildError
from trimtab.base.process.run import run
from trimtab.toolchain.base import PROFDATA, TrainingCoverage
from trimtab.toolchain.elf import is_elf, section_data
from trimtab.toolchain.instrumented import distinct_linked_functions, output_lines
from trimtab.toolchain.programs import first_found, version_of, which

_UNMATCHED = re.compile(
    r"warning: (?P<file>.+?): (?:function control flow change detected \(hash mismatch\)"
    r"|no profile data available for function|Inconsistent number of counts in) (?P<function>[^\s:]+)"
)


def llvm_tool(name: str, major: int, folder: Path) -> Path | None:
    """Bitcode and raw counts are tied to a release, so a tool of another one is no use."""
    if paired := first_found([folder / name, f"{name}-{major}"]):
        return paired
    plain = which(name)
    return plain if plain and version_of(plain).startswith(f"{major}.") else None


def merge_raw_counts(
    profdata: Path, raw: Path, counts: Path, log: Path, earlier: Path | None = None
) -> TrainingCoverage:
    added, which_counts = ([earlier / PROFDATA], ["--showcs"]) if earlier else ([], [])
    result = run([profdata, "merge", raw, *added, "-o", counts / PROFDATA], log=log)
    if result.ok:
        result = run([profdata, "show", *which_counts, "--value-cutoff=1", counts / PROFDATA], log=log)
    functions = re.search(r"Total functions: (\d+)", result.output)
    reached = re.search(r"\(>= 1\): (\d+)", result.output)
    if not (result.ok and functions and reached):
        raise BuildError(f"llvm-profdata could not read what training wrote: {result.complaint}", log=log)
    return TrainingCoverage(int(functions[1]), int(reached[1]))


def merged_counts(profdata: Path, counts: Path, listing: Path) -> Counter[tuple[str, str]]:
    found, name, checksum = Counter[tuple[str, str]](), "", ""
    for line in output_lines([profdata, "show", "--all-functions", "--counts"], [counts / PROFDATA], listing):
        if header := re.fullmatch(r"  (\S.*):\s*", line):
            name = header[1]
        elif "Hash: " in line:
            checksum = line.strip()
        elif "Block counts: " in line:
            file, _, function = name.rpartition(";")  # a static function's name starts with its file's
            found[function, f"{file} {checksum}"] += sum(map(int, re.findall(r"\d+", line)))
    return found


def linked_functions(files: Iterable[Path]) -> int:
    return distinct_linked_functions((file, name) for file in filter(is_elf, files) for name in _names(file))


def _names(linked: Path) -> Iterator[str]:
    """Each object adds a plain length, a packed length or 0, and its functions' names with \\1 between."""
    data = section_data(linked, "__llvm_prf_names")
    stream, number = io.BytesIO(data), ULEB128("length").parse_stream
    while stream.tell() < len(data):
        if plain := number(stream):  # or else it is padding
            packed = number(stream)
            names = zlib.decompress(stream.read(packed)) if packed else stream.read(plain)
            yield from names.decode(errors="replace").split("\1")


def unmatched_functions(build_log: Iterable[str]) -> dict[str, bool]:
    return {
        f"{Path(match['file']).name}:{match['function']}": "no profile data" not in match[0]
        for match in filter(None, map(_UNMATCHED.search, build_log))
    }
