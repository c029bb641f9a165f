"""Just enough of FlatBuffers to find where fields lie."""

from trimtab.binary.core.reading import Bytes, decode


class FlatTable:
    """Fields are given by their place in the schema. A union takes two places."""

    def __init__(self, data: Bytes, pointer: int) -> None:
        self._data = data
        self._at = pointer + data.number("<I", pointer)
        self._layout = self._at - data.number("<i", self._at)

    def _field(self, place: int) -> int | None:
        slot = 4 + 2 * place
        offset = (
            self._data.number("<H", self._layout + slot)
            if slot < self._data.number("<H", self._layout)
            else 0
        )
        return self._at + offset if offset else None

    def number(self, place: int, layout: str = "<I") -> int:
        return 0 if (at := self._field(place)) is None else self._data.number(layout, at)

    def table(self, place: int) -> "FlatTable | None":
        return None if (at := self._field(place)) is None else FlatTable(self._data, at)

    def vector(self, place: int, item_size: int = 1) -> Bytes:
        if (at := self._field(place)) is None:
            return self._data.part(0, 0)
        at += self._data.number("<I", at)
        return self._data.part(at + 4, item_size * self._data.number("<I", at), "a list")

    def whole_vector(self, place: int, item_size: int, end: int = 0) -> Bytes:
        """With its count, `end` further bytes, and the padding after those."""
        if self._field(place) is None:
            return self._data.part(0, 0)
        items = self.vector(place, item_size)
        start, size = items.start - self._data.start - 4, 4 + items.size + end
        return self._data.part(start, min(size + -size % 4, self._data.size - start))

    @property
    def own(self) -> Bytes:
        return self._data.part(self._at, self._data.number("<H", self._layout + 2))

    def text(self, place: int) -> str:
        return decode(self.vector(place).read(0, 4096))

    def tables(self, place: int) -> list["FlatTable"]:
        pointers = self.vector(place, 4)
        first = pointers.start - self._data.start
        return [FlatTable(self._data, at) for at in range(first, first + pointers.size, 4)]
