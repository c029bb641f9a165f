"""The system and processor that code is built for."""

import platform
import re
import sys
from dataclasses import dataclass
from typing import Literal

System = Literal["linux", "windows", "macos", "other"]

_SYSTEMS: dict[System, tuple[str, ...]] = {
    "linux": ("linux",),
    "windows": ("windows", "mingw", "win32"),
    "macos": ("darwin", "macos", "-apple-"),
}
_BARE_METAL = re.compile(r"(?!.*bsd)(.*-)?(none|elf|eabi|eabihf|avr|msp430)(-.*)?")
_PROCESSORS = {"amd64": "x86_64", "arm64": "aarch64", **dict.fromkeys(["i386", "i586", "i686"], "x86")}


@dataclass(frozen=True)
class Platform:
    system: System
    processor: str
    triple: str

    @staticmethod
    def of(triple: str) -> "Platform":
        system = next((each for each, signs in _SYSTEMS.items() if any(s in triple for s in signs)), None)
        processor = triple.partition("-")[0].lower()
        return Platform(system or "other", _PROCESSORS.get(processor, processor), triple)

    @property
    def runs_here(self) -> bool:
        processors = (HOST.processor, "x86") if HOST.processor == "x86_64" else (HOST.processor,)
        return self.system == HOST.system and self.processor in processors and "android" not in self.triple

    @property
    def is_bare_metal(self) -> bool:
        return self.system == "other" and bool(_BARE_METAL.fullmatch(self.triple))

    @property
    def program_suffix(self) -> str:
        return ".exe" if self.system == "windows" else ""


HOST = Platform.of(f"{platform.machine()}-{sys.platform}")
