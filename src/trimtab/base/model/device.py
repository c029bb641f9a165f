"""How [runner] reaches the place where built programs run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DevicePlan:
    prefix: tuple[str, ...]
    emulated: bool
    shell: bool = False  # the prefix takes one command line, as ssh does
    push: tuple[str, ...] = ()
    pull: tuple[str, ...] = ()
    folder: str = ""  # what it may write to over there
