"""Records of finished stages, each valid only for the inputs that it was made from."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from trimtab import __version__
from trimtab.base.store.files import write_atomically

T = TypeVar("T")

_FORMAT = 2


class _Record(msgspec.Struct):
    format: int
    release: str
    key: str
    value: msgspec.Raw


@dataclass(frozen=True)
class StageCache:
    """A record that is damaged, or from another release, is a miss: the stage simply runs again."""

    folder: Path

    def load(self, stage: str, key: str, kind: type[T]) -> T | None:
        try:
            record = msgspec.json.decode(self._path(stage).read_bytes(), type=_Record)
            if (record.format, record.release, record.key) == (_FORMAT, __version__, key):
                return msgspec.json.decode(record.value, type=kind)
        except (FileNotFoundError, msgspec.DecodeError):
            pass
        return None

    def save(self, stage: str, key: str, value: object) -> None:
        record = _Record(_FORMAT, __version__, key, msgspec.Raw(msgspec.json.encode(value)))
        write_atomically(self._path(stage), msgspec.json.encode(record))

    def forget(self, stage: str) -> None:
        """Call before a stage overwrites its files, so that an interruption leaves no false record."""
        self._path(stage).unlink(missing_ok=True)

    def _path(self, stage: str) -> Path:
        return self.folder / f"{stage}.json"
