"""Describes the machine that the measurements came from."""

import os
import platform
import re
from contextlib import suppress
from pathlib import Path

import psutil

from trimtab.base.model.evaluation import Machine


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def describe_machine() -> Machine:
    system, processor = platform.system(), platform.machine()
    with suppress(OSError):
        system = platform.freedesktop_os_release()["PRETTY_NAME"]
    with suppress(OSError):
        if model := re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            processor = f"{model[1]} ({processor})"
    return Machine(
        f"{system}, kernel {platform.release()}", processor, cores(), psutil.virtual_memory().total
    )
