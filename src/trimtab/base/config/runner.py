"""The [runner] table."""

import re
from collections.abc import Iterable
from pathlib import PurePath, PurePosixPath

from trimtab.base.config.commands import split_command
from trimtab.base.config.schema import RunnerTable
from trimtab.base.errors import InputError
from trimtab.base.model.device import DevicePlan
from trimtab.base.model.workload import Benchmark

_EMULATOR = re.compile(r"qemu|wine|box64|box86|FEX|valgrind|sde(64)?$|spike$")
_COPIES = (
    'Give both, such as push = "scp -r {local} host:{remote}" and pull = "scp -r host:{remote} {local}".'
)


def device_plan(table: RunnerTable, benchmarks: Iterable[Benchmark]) -> DevicePlan:
    prefix = split_command(table.prefix)
    names = [PurePath(word).name for word in prefix]
    push, pull = (split_command(each) if each else () for each in (table.push, table.pull))
    takes_a_line = names[0] in ("ssh", "adb") or prefix[-1] == "-c"
    shell = takes_a_line if table.shell is None else table.shell
    emulated = any(map(_EMULATOR.match, names)) if table.emulated is None else table.emulated
    for key, command in {"push": push, "pull": pull}.items() if shell or push or pull else ():
        if not all(each in " ".join(command) for each in ("{local}", "{remote}")):
            raise InputError(
                f"[runner] needs a '{key}' command, with {{local}} and {{remote}} in it.", _COPIES
            )
    folder = table.folder or ("/data/local/tmp" if names[0] == "adb" else "/tmp")
    if not PurePosixPath(folder).is_absolute():
        raise InputError(f"The runner's folder '{folder}' is relative.", "Give its whole path on the device.")
    for each in benchmarks:
        if push and each.workload.outputs:
            raise InputError(
                f"The benchmark '{each.name}' has 'outputs', which stay on the runner's device.",
                "Have it print its result.",
            )
        if shell and each.metric == "cpu" and not each.format:
            raise InputError(
                f"The benchmark '{each.name}' would measure the CPU time of {names[0]}, not of the program.",
                'Use metric = "wall", or a benchmark that reports its own times.',
            )
    return DevicePlan(prefix, emulated, shell, push, pull, folder)
