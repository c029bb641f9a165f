"""What is known to work with this machine's tools. All projects share it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from trimtab.base.store.files import cache_folder
from trimtab.base.store.stages import StageCache

T = TypeVar("T")


@dataclass(frozen=True)
class ProbeCache:
    fresh: bool = False

    def remembered(self, key: str, kind: type[T], find: Callable[[], T | None]) -> T | None:
        """Only a success is kept, so a tool that has since been installed is noticed."""
        records, found = StageCache(cache_folder() / "probes"), None
        with suppress(OSError):  # the user's cache may be unusable
            found = None if self.fresh else records.load(key[:32], key, kind)
        if found is None and (found := find()) is not None:
            with suppress(OSError):
                records.save(key[:32], key, found)
        return found
