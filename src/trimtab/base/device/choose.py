"""Picks the device that [runner] describes."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from trimtab.base.device.base import Device
from trimtab.base.device.prefixed import PrefixedDevice, Wine
from trimtab.base.device.remote import Remote
from trimtab.base.errors import ToolMissingError
from trimtab.base.model.device import DevicePlan

_PACKAGES = {"qemu": "qemu-user", "wine": "wine", "ssh": "openssh-client", "adb": "adb"}


def device_for(plan: DevicePlan | None, cwd: Path, roots: Sequence[Path]) -> Device:
    """`roots` are the folders whose files runs may need, the work folder first."""
    if plan is None:
        return Device()
    name = plan.prefix[0]
    if not (program := shutil.which(cwd / name if "/" in name else name)):
        package = next((each for start, each in _PACKAGES.items() if name.startswith(start)), None)
        hint = f"Install it: apt install {package}" if package else "Correct 'prefix' under [runner]."
        raise ToolMissingError(f"The runner '{name}' was not found.", hint)
    plan = replace(plan, prefix=(str(program), *plan.prefix[1:]))
    if plan.push:
        return Remote(plan, cwd, roots)
    return Wine(plan) if Path(name).name.startswith("wine") else PrefixedDevice(plan)
