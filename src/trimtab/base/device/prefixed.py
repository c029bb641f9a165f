"""A prefix that sees this machine's files, such as qemu-user or Wine."""

import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from trimtab.base.device.base import Device, with_prefix
from trimtab.base.errors import ToolMissingError
from trimtab.base.model.device import DevicePlan
from trimtab.base.model.platform import Platform
from trimtab.base.model.workload import Workload
from trimtab.base.process.sidecar import Sidecar
from trimtab.base.store.files import cache_folder
from trimtab.base.store.locks import SharedLock, lock_beside

_WINE_START_SECONDS = 600.0
# Wine needs the page at 0x7ffe0000. With no preloader, as on Debian, Linux may have put the C heap there,
# and the program exits with status 1 before it starts. So glibc maps its first blocks, and has no heap yet.
_NO_EARLY_HEAP = {"MALLOC_MMAP_THRESHOLD_": "0", "MALLOC_MMAP_MAX_": "1024"}


class PrefixedDevice(Device):
    is_native = False

    def __init__(self, plan: DevicePlan) -> None:
        self._prefix, self.emulated = plan.prefix, plan.emulated

    def can_run(self, platform: Platform) -> bool:
        return True

    def prepare(
        self, workload: Workload, build: Path, files: Iterable[Path], counts: Path | None = None
    ) -> Workload:
        prefixed = with_prefix(workload, self._prefix, build)
        return replace(prefixed, env=self.test_environment(build) | prefixed.env)

    def test_prefix(self, build: Path) -> tuple[str, ...]:
        return self._prefix


class Wine(PrefixedDevice):
    """One idle shell keeps Wine's services up. Otherwise each run would start them, and end with them."""

    def __init__(self, plan: DevicePlan) -> None:
        super().__init__(plan)
        self._libraries: Sequence[Path] = ()
        self._shell: Sidecar | None = None
        self._opened = ExitStack()
        self._own_prefix = cache_folder() / "wine"
        defaults = {
            "WINEPREFIX": str(self._own_prefix),
            "WINEDEBUG": "-all",
            # Each would open a window and wait: two installers, and the debugger after a crash.
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=",
            **_NO_EARLY_HEAP,
        }
        self._settings = {name: os.environ.get(name, value) for name, value in defaults.items()}

    def use_libraries(self, folders: Sequence[Path]) -> None:
        self._libraries = folders

    def test_environment(self, build: Path) -> dict[str, str]:
        if not self._shell:
            (prefix := Path(self._settings["WINEPREFIX"])).parent.mkdir(parents=True, exist_ok=True)
            if prefix == self._own_prefix:  # `clean` must leave it meanwhile
                self._opened.callback(SharedLock(lock_beside(prefix)).close)
            self._shell = Sidecar([*self._prefix, "cmd", "/q"], self._settings)
            self._opened.callback(self._shell.close)
            if not self._shell.answers(b"echo %OS%\n", b"Windows", _WINE_START_SECONDS):
                raise ToolMissingError("Wine did not start.", "Check that 'wine cmd' works.")
        folders = dict.fromkeys([*(path.parent for path in sorted(build.rglob("*.dll"))), *self._libraries])
        path = ";".join(filter(None, [*map(str, folders), os.environ.get("WINEPATH")]))
        return self._settings | {"WINEPATH": path}

    def close(self) -> None:
        self._opened.close()
