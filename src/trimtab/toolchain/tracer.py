"""Learns which files and variables a stage's tools really read. trace_files.c does the watching."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from trimtab.base.errors import BuildError, ToolMissingError
from trimtab.base.process.run import adjusting_environment, run
from trimtab.base.store.workdir import Workdir
from trimtab.toolchain.elf import calls_shared_libc, is_elf
from trimtab.toolchain.preload import helper_library
from trimtab.toolchain.probe_cache import ProbeCache
from trimtab.toolchain.programs import stamp, which

_HASH_SET_BYTES = 8 << 20
_NO_OUTPUT = "0" * 16


@dataclass
class Trace:
    """It is filled in when the tracing ends."""

    started: int = 0  # by the clock that files' times come from
    is_complete: bool = False  # False if some program ran unwatched
    # By the output that the process worked on, or "" if that is unknown.
    read: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    written: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    looked_for: set[str] = field(default_factory=set)
    arguments: set[str] = field(default_factory=set)  # of the programs that were started, as paths
    variables: set[str] = field(default_factory=set)
    loaded: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # by program, with itself
    unwatched: set[str] = field(default_factory=set)  # programs that ran, and whose libraries are unknown


class Tracer:
    def __init__(self, workdir: Workdir, probes: ProbeCache) -> None:
        self._workdir, self._probes = workdir, probes

    @contextmanager
    def tracing(self, *, enabled: bool = True) -> Iterator[Trace]:
        """Covers every program that is started meanwhile. Where it can't work, the trace is incomplete."""
        if enabled and self._library:
            with _tracing(self._library) as trace:
                yield trace
        else:
            yield Trace()

    @cached_property
    def _library(self) -> bytes | None:
        output = self._workdir.scratch("tracer") / "tracer.so"
        try:
            library = helper_library("trace_files.c", output, self._probes).read_bytes()
        except ToolMissingError:
            return None
        with _tracing(library) as trace:  # a sandbox may keep one process from another's files
            is_quiet = not run(["/bin/sh", "-c", ":"]).output
        return library if trace.is_complete and is_quiet else None


@contextmanager
def _tracing(library: bytes) -> Iterator[Trace]:
    """Both files are in memory, so neither a full disk nor a path with spaces can reach them."""
    if sys.platform != "linux":
        raise NotImplementedError
    with open(os.memfd_create("tracer"), "wb", 0) as code, open(os.memfd_create("trace"), "r+b", 0) as log:
        code.write(library)
        log.truncate(_HASH_SET_BYTES)
        tracer, findings = (f"/proc/{os.getpid()}/fd/{each.fileno()}" for each in (code, log))

        def adjust(env: dict[str, str]) -> dict[str, str]:
            started.append(True)
            return env | {
                "LD_PRELOAD": f"{env.get('LD_PRELOAD', '')} {tracer}".strip(),
                "TRIMTAB_TRACER": tracer,
                "TRIMTAB_TRACE": findings,
                "TRIMTAB_OUTPUT": _NO_OUTPUT,
                "QEMU_UNSET_ENV": ",".join(filter(None, [env.get("QEMU_UNSET_ENV"), "LD_PRELOAD"])),
                # ASan's runtime refuses to start after another library.
                "ASAN_OPTIONS": ":".join(filter(None, [env.get("ASAN_OPTIONS"), "verify_asan_link_order=0"])),
            }

        trace, started = Trace(os.fstat(log.fileno()).st_ctime_ns), list[bool]()
        try:
            with adjusting_environment(adjust):
                yield trace
        finally:
            log.seek(_HASH_SET_BYTES)
            _parse(log.read(), trace)
            trace.is_complete |= not started


def _parse(log: bytes, trace: Trace) -> None:
    """r: read or listed. w: written. l: looked for. e: a variable. o: an output or a program.
    m: loaded by that program. x: a program that was started. ?: one that was started unwatched.
    a: an argument of either.
    """
    text = log.decode(errors="replace")
    found: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for line in text.split("\0")[:-1]:
        found[line[0]].append((line[1:17], line[17:]))
    outputs = {_hash_of(name): name for _, name in found["o"]}
    for kind, by_output in (("r", trace.read), ("w", trace.written), ("m", trace.loaded)):
        for output, name in found[kind]:
            by_output[outputs.get(output, "")].add(name)
    trace.looked_for = {name for kind in "lx" for _, name in found[kind] if os.path.isabs(name)}
    trace.arguments = {name for _, name in found["a"]}
    trace.variables = {name for _, name in found["e"]}
    programs = filter(None, (which(name) for _, name in found["x"]))
    trace.unwatched = {str(each) for each in programs if _hides_its_reads(each, stamp(each))}
    trace.unwatched |= {name for _, name in found["?"]}
    trace.is_complete = bool(found["r"]) and not (trace.unwatched or "\ufffd" in text)


@cache
def _hides_its_reads(program: Path, version: str) -> bool:
    try:
        return os.access(program, os.R_OK) and is_elf(program) and not calls_shared_libc(program)
    except BuildError:  # a test may start a damaged program on purpose
        return True


def _hash_of(name: str) -> str:
    """FNV-1a, as trace_files.c has it."""
    value = 14695981039346656037
    for byte in name.encode():
        value = (value ^ byte) * 1099511628211 % 2**64
    return f"{value | 1:016x}"
