"""Says how a test died, from its exit status or from what a wrapper printed."""

import re
import sys
from enum import IntEnum

from trimtab.base.model.suite import Death
from trimtab.base.process.capture import Captured

if sys.platform == "win32":  # a device, or a shell such as MSYS's, still reports them, by Linux's numbers
    Signals = IntEnum(
        "Signals",
        "SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2 SIGPIPE "
        "SIGALRM SIGTERM SIGSTKFLT SIGCHLD SIGCONT SIGSTOP SIGTSTP SIGTTIN SIGTTOU SIGURG SIGXCPU SIGXFSZ "
        "SIGVTALRM SIGPROF SIGWINCH SIGIO SIGPWR SIGSYS",
    )
else:
    from signal import Signals as Signals

_LAST_SIGNAL = 64
# Only these are read into a wrapper's status: 255 and 254 are far more often `return -1` and `return -2`.
_FATAL = {
    int(Signals[f"SIG{name}"])
    for name in ("ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "SEGV", "PIPE", "TERM", "XCPU", "XFSZ", "SYS")
}
_TIMEOUT_STATUS = 124  # of coreutils' timeout
_WINDOWS = {
    0x80000003: "STATUS_BREAKPOINT",
    0xC0000005: "STATUS_ACCESS_VIOLATION",
    0xC0000006: "STATUS_IN_PAGE_ERROR",
    0xC0000017: "STATUS_NO_MEMORY",
    0xC000001D: "STATUS_ILLEGAL_INSTRUCTION",
    0xC000007B: "STATUS_INVALID_IMAGE_FORMAT",
    0xC000008E: "STATUS_FLOAT_DIVIDE_BY_ZERO",
    0xC0000094: "STATUS_INTEGER_DIVIDE_BY_ZERO",
    0xC0000095: "STATUS_INTEGER_OVERFLOW",
    0xC0000096: "STATUS_PRIVILEGED_INSTRUCTION",
    0xC00000FD: "STATUS_STACK_OVERFLOW",
    0xC0000135: "STATUS_DLL_NOT_FOUND",
    0xC0000139: "STATUS_ENTRYPOINT_NOT_FOUND",
    0xC000013A: "STATUS_CONTROL_C_EXIT",
    0xC0000142: "STATUS_DLL_INIT_FAILED",
    0xC0000374: "STATUS_HEAP_CORRUPTION",
    0xC0000409: "STATUS_STACK_BUFFER_OVERRUN",
}
# How shells, Make, CMake and Python's faulthandler put a child's death.
_SPOKEN = {
    r"Segmentation fault": Signals.SIGSEGV,
    r"Illegal instruction": Signals.SIGILL,
    r"Bus error": Signals.SIGBUS,
    r"Floating[ -]point exception": Signals.SIGFPE,
    r"Trace/breakpoint trap": Signals.SIGTRAP,
    r"(?:^|\d |error: |\] )Aborted(?: \(core dumped\)| {2}|$)|(?:Subprocess|Child) aborted": Signals.SIGABRT,
    r"(?:^|\d |\] )Killed(?: {2}|$)|(?:Subprocess|Child) killed": Signals.SIGKILL,
}
_NAMED_SIGNAL = re.compile(
    r"(?:died (?:with|of)|(?:killed|terminated) by|signal)\W+(?:Signals\.)?(SIG[A-Z]+)"
)
_NUMBERED_SIGNAL = re.compile(
    r"(?:(?:killed|terminated) (?:by|with)|died (?:with|of)) signal:? (\d{1,2})\b", re.I
)
_REPORTED_STATUS = re.compile(
    r"(?:(?:exit|error|return)(?:ed with)?[ _]?(?:code|status|value)|exited with|\] Error)"
    r"[\s:=]+(0x[0-9a-f]{8}|-?\d{1,10})\b",
    re.IGNORECASE,
)
_NO_MEMORY = re.compile(r"std::bad_alloc|^(?:E +)?MemoryError\b|Cannot allocate memory|: out of memory", re.M)


def timed_out(seconds: float) -> Death:
    return Death("timeout", f"timed out after {seconds:.3g} s")


def of_command(run: Captured) -> Death:
    if run.timed_out:
        return timed_out(run.seconds)
    return decode(run.status, run.output, memory_ran_out=run.memory_ran_out)


def decode(status: int | None, output: str, *, memory_ran_out: bool = False, reason: str = "failed") -> Death:
    """`status` is negative for a signal, and None where the runner gives only a `reason`."""
    plain = (
        Death("check", reason) if status is None else Death("exit", f"exited with status {status}", status)
    )
    death = (_from_status(status) if status else None) or _from_output(output, plain) or plain
    if death.signal == "SIGKILL" and memory_ran_out:
        return Death("out-of-memory", "was killed for lack of memory (SIGKILL)", status, death.signal)
    if death.signal == "SIGKILL":
        return Death("signal", f"{death.text}, as when memory runs out", status, death.signal)
    if death.signal in (None, "SIGABRT") and death.kind != "windows" and _NO_MEMORY.search(output):
        return Death("out-of-memory", f"ran out of memory and {death.text}", status, death.signal)
    return death


def signal_name(number: int) -> str:
    return Signals(number).name if number in set(Signals) else f"signal {number}"


def _from_status(status: int) -> Death | None:
    if -_LAST_SIGNAL <= status < 0:
        return Death("signal", f"died of {signal_name(-status)}", status, signal_name(-status))
    # A shell passes on signal N as 128 + N. Python's sys.exit(-N) gives 256 - N.
    for number in {status - 128, 256 - status} & _FATAL:
        name = signal_name(number)
        return Death("signal", f"died of {name} (passed on as status {status})", status, name)
    if status == _TIMEOUT_STATUS:
        return Death("timeout", f"timed out (passed on as status {status})", status)
    code = status & 0xFFFFFFFF
    if code in _WINDOWS or code >> 16 == 0xC000:
        return Death("windows", f"died of {_WINDOWS.get(code, 'a Windows error')} (0x{code:08X})", status)
    return None


def _from_output(output: str, plain: Death) -> Death | None:
    """A wrapper that exits 1 has often said what became of its child."""
    numbers = [int(Signals[name]) for name in _NAMED_SIGNAL.findall(output) if name in Signals.__members__]
    numbers += map(int, _NUMBERED_SIGNAL.findall(output))
    for text in _REPORTED_STATUS.findall(output):
        status = int(text, 16 if "x" in text.lower() else 10)
        if (found := _from_status(status)) and found.kind == "windows":
            return Death("windows", f"{plain.text} after a child {found.text}", plain.status)
        numbers += {-status, status - 128, 256 - status} & _FATAL
    numbers += [int(each) for words, each in _SPOKEN.items() if re.search(words, output, re.MULTILINE)]
    name = next((signal_name(number) for number in numbers if number in _FATAL), None)
    return of_child(plain, name) if name else None


def of_child(wrapper: Death, name: str) -> Death:
    return Death("signal", f"{wrapper.text} after a child died of {name}", wrapper.status, name)
