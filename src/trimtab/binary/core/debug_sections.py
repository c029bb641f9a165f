"""One file's DWARF sections, each unpacked when it is first needed."""

from collections.abc import Callable, Iterator
from functools import partial

from trimtab.binary.core.reading import NOTHING, Bytes, Malformed


class DebugSections:
    def __init__(self, loaders: dict[str, Callable[[], Bytes]], order: str = "<") -> None:
        self.loaders = loaders  # by the name after '.debug_'
        self.order = order
        self.places: dict[str, tuple[int, int]] = {}  # the offset and size of those in the measured file
        self.shared: DebugSections | None = None
        self.find_split: Callable[[str, str], Iterator[DebugSections]] = lambda name, folder: iter(())
        self._loaded: dict[str, Bytes] = {}
        self._spent: dict[str, int] = {}

    @classmethod
    def within(
        cls, data: Bytes, places: dict[str, tuple[int, int]], prefix: str, order: str = "<"
    ) -> "DebugSections | None":
        """From the offset and size of each of a file's sections, where none is compressed."""
        own = {name.removeprefix(prefix): place for name, place in places.items() if name.startswith(prefix)}
        sections = cls({name: partial(data.part, *place) for name, place in own.items()}, order)
        sections.places = own
        return sections if "info" in own else None

    def __getitem__(self, name: str) -> Bytes:
        if name not in self._loaded:
            self._loaded[name] = self.loaders[name]() if name in self.loaders else NOTHING
        return self._loaded[name]

    def spend(self, name: str, size: int) -> None:
        """Counts bytes read, so that many entries pointing at one long list can't take for ever."""
        self._spent[name] = self._spent.get(name, 0) + size
        if self._spent[name] > 4 * self[name].size + 4096:
            raise Malformed(f"the entries in .debug_{name} overlap")

    def release(self) -> None:
        for section in self._loaded.values():
            section.release()
