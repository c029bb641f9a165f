import pytest

from trimtab.systems.testing.exit_causes import decode


@pytest.mark.parametrize(
    ("status", "output", "signal"),
    [
        (245, "", "SIGSEGV"),
        (-11, "", "SIGSEGV"),
        (139, "", "SIGSEGV"),
        (134, "", "SIGABRT"),
        (250, "", "SIGABRT"),
        (-4, "", "SIGILL"),
        (1, "Error invoking a tool\nError code: -11\n", "SIGSEGV"),
        (1, "Command '['t']' died with <Signals.SIGBUS: 7>.", "SIGBUS"),
        (1, "Command 't' returned non-zero exit status 245.", "SIGSEGV"),
        (None, "CompletedProcess(args=['t'], returncode=-8)", "SIGFPE"),
        (2, "make: *** [Makefile:3: check] Error 139", "SIGSEGV"),
        (1, "run.sh: line 2:  4242 Segmentation fault      ./t", "SIGSEGV"),
        (1, "Aborted (core dumped)\n", "SIGABRT"),
        (1, "child was killed by signal 11", "SIGSEGV"),
        (1, "", None),
        (255, "", None),
        (254, "", None),
        (1, "Aborted transactions: 3\nKilled mutants: 139\nexit code 1", None),
    ],
)
def test_signals(status, output, signal):
    assert decode(status, output).signal == signal


@pytest.mark.parametrize(
    ("status", "output", "name"),
    [
        (3221225477, "", "STATUS_ACCESS_VIOLATION"),
        (-1073741571, "", "STATUS_STACK_OVERFLOW"),
        (1, "Exit code 0xc0000409", "STATUS_STACK_BUFFER_OVERRUN"),
        (None, "Error code: 3221225501", "STATUS_ILLEGAL_INSTRUCTION"),
        (0xC0000999, "", "0xC0000999"),
    ],
)
def test_windows_statuses(status, output, name):
    death = decode(status, output)
    assert (death.kind, name in death.text) == ("windows", True)


def test_memory_and_time():
    assert [decode(status, "", memory_ran_out=True).kind for status in (-9, 137, 247, 1)] == [
        *["out-of-memory"] * 3,
        "exit",
    ]
    assert decode(137, "").kind == "signal"
    assert (
        decode(-6, "terminate called after throwing an instance of 'std::bad_alloc'").kind == "out-of-memory"
    )
    assert decode(124, "").kind == "timeout"
