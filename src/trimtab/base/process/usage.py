"""Waits for a child and gives what it used, on the systems where `stopwatch` has no better way."""

import os
import subprocess
import sys
from typing import NamedTuple


class Usage(NamedTuple):
    status: int
    cpu: float
    peak_bytes: int


if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _TICK = 1e-7
    _QUERY_AND_ASSIGN = 0x0400 | 0x0100 | 0x0010 | 0x0001
    _BASIC_ACCOUNTING = 1

    def wait_for(child: "subprocess.Popen[bytes]") -> Usage:
        """A job counts the time of the child's own children too."""
        kernel = ctypes.WinDLL("kernel32")
        kernel.OpenProcess.restype = kernel.CreateJobObjectW.restype = wintypes.HANDLE
        process = wintypes.HANDLE(kernel.OpenProcess(_QUERY_AND_ASSIGN, False, child.pid))
        job = wintypes.HANDLE(kernel.CreateJobObjectW(None, None))
        try:
            kernel.AssignProcessToJobObject(job, process)
            status = child.wait()
            totals, own, memory = (ctypes.c_int64 * 6)(), (ctypes.c_int64 * 4)(), (ctypes.c_size_t * 9)()
            kernel.QueryInformationJobObject(job, _BASIC_ACCOUNTING, totals, ctypes.sizeof(totals), None)
            kernel.GetProcessTimes(process, *(ctypes.byref(own, 8 * place) for place in range(4)))
            kernel.K32GetProcessMemoryInfo(process, memory, ctypes.sizeof(memory))
        finally:
            kernel.CloseHandle(job)
            kernel.CloseHandle(process)
        return Usage(status, max(totals[0] + totals[1], own[2] + own[3]) * _TICK, memory[1])

else:

    def wait_for(child: "subprocess.Popen[bytes]") -> Usage:
        _, raw_status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(raw_status)
        unit = 1 if sys.platform == "darwin" else 1024
        return Usage(child.returncode, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit)
