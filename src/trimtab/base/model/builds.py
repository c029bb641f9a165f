"""What building a profile gives."""

from typing import Literal

from msgspec import Struct

from trimtab.base.model import FORMAT
from trimtab.base.model.profile import KnobValue

Status = Literal["built", "failed", "skipped"]
Sampling = Literal["instrumentation", "branch-records", "saved"]

NO_TRAINING = "It needs a training run. Add a [[train]] table to trimtab.toml."


class Artifact(Struct, frozen=True):
    name: str
    path: str  # the file as it would ship
    bytes: int
    debug: str | None = None  # its debug symbols, which share its build id
    build_id: str | None = None
    # Both are None only in a report from a release that didn't measure them.
    loaded_bytes: int | None = None  # the code and data that it holds, with no padding
    memory_bytes: int | None = None  # writable and zero-filled data
    firmware: bool = False  # those two are its flash and RAM. Of a file and its image, only one has this


class AddedFlags(Struct, frozen=True):
    configure: tuple[str, ...] = ()
    compile: tuple[str, ...] = ()
    link: tuple[str, ...] = ()
    bolt: tuple[str, ...] = ()


class Stage(Struct, frozen=True):
    name: str
    seconds: float  # what it took when it last ran in full
    cached: bool
    log: str


class Training(Struct, frozen=True):
    path: str  # the saved training
    reused: bool
    functions: int  # all those in scope
    reached: int
    stale: int | None  # functions changed or added since; None when the compiler was told not to say
    stale_names: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()  # the programs of which some process wrote no counts, for PGO or BOLT

    @property
    def reached_share(self) -> float:
        return self.reached / self.functions

    @property
    def stale_share(self) -> float | None:
        return None if self.stale is None else min(1.0, self.stale / self.functions)


class BoltedFile(Struct, frozen=True):
    name: str
    sampling: Sampling
    functions: int
    profiled: int
    stale: int
    skipped: tuple[str, ...]
    lost: tuple[str, ...] = ()  # as in Training, for all of BOLT's training and not only this file's


class ProfileBuild(Struct, kw_only=True):
    name: str
    status: Status
    reason: str | None = None  # why it failed or was skipped
    build: str | None = None
    build_seconds: float = 0.0
    artifacts: list[Artifact] = []
    compiler: str | None = None  # only where the profile names its own
    knobs: dict[str, KnobValue] = {}  # those that took part, with the linker that was chosen for them
    costs: list[str] = []  # what they take from the user besides bytes and time
    flags: AddedFlags = AddedFlags()
    identity: str | None = None  # the same only for the same recipe, and the same code and data
    proof: list[str] = []  # evidence that the profile took effect
    shortfalls: list[str] = []  # where it took effect only in part
    training: Training | None = None
    bolt: list[BoltedFile] = []
    stages: list[Stage] = []
    warnings: list[str] = []
    log: str | None = None  # of the stage that failed

    @property
    def total_bytes(self) -> int:
        return sum(artifact.bytes for artifact in self.artifacts)

    @property
    def total_loaded_bytes(self) -> int:
        return sum(
            each.bytes if each.loaded_bytes is None else each.loaded_bytes for each in self.counted_artifacts
        )

    @property
    def total_memory_bytes(self) -> int:
        return sum(each.memory_bytes or 0 for each in self.counted_artifacts)

    @property
    def is_firmware(self) -> bool:
        return any(each.firmware for each in self.artifacts)

    @property
    def shipped_bytes(self) -> int:
        """What reaches its users. A firmware's file never does."""
        return self.total_loaded_bytes if self.is_firmware else self.total_bytes

    @property
    def counted_artifacts(self) -> list[Artifact]:
        return [each for each in self.artifacts if each.firmware] or self.artifacts


class BuildResult(Struct, kw_only=True):
    format: int = FORMAT
    project: str
    profiles: list[ProfileBuild]
    warnings: list[str] = []
