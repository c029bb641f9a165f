"""The change in size that is a profile's own: neither padding nor its linker's doing."""

from dataclasses import dataclass, replace

from trimtab.base.model.evaluation import LinkerEffect, ProfileVerdict, percent

_SAME_SIZE = 0.0005
_WORTH_SAYING = 0.005


@dataclass(frozen=True)
class SizeChange:
    """Ratios to a reference."""

    file: float
    loaded: float
    linker: str | None = None  # if it is not the reference's
    own_file: float | None = None  # to the reference as that linker links it
    own_loaded: float | None = None
    problem: str | None = None  # why those two are unknown
    ram: tuple[int, int] | None = None  # of firmware, and of its reference. Only its flash is then credited

    @property
    def credited(self) -> float:
        """The least flattering: a saving must show in each, and growth counts in any."""
        return max(self._measures)[0]

    def describe(self) -> str:
        ratio, measure = max(self._measures)
        if self.ram:
            return f"{in_words(ratio)} {measure}"
        if ratio - self.file < _WORTH_SAYING or in_words(ratio) == in_words(self.file):
            return in_words(ratio)
        return f"{in_words(ratio)} {measure} (its file is {in_words(self.file)})"

    def in_full(self) -> str:
        whole = f"Its file is {in_words(self.file)}, and its loaded bytes are {in_words(self.loaded)}."
        if self.ram:
            whole = f"It is {in_words(self.loaded)} in flash, and {in_words(_ratio(*self.ram))} in RAM."
        if self.own_file is None or self.own_loaded is None:
            return f"{whole} Part of that may be {self.linker}'s doing." if self.problem else whole
        if self.ram:
            return f"{whole} With {self.linker} on both sides, its flash is {in_words(self.own_loaded)}."
        own = f"{in_words(self.own_file)} and {in_words(self.own_loaded)}"
        return f"{whole} With {self.linker} on both sides, they are {own}."

    @property
    def _measures(self) -> list[tuple[float, str]]:
        both = f"with {self.linker} on both sides"
        if self.ram:
            return [
                (self.loaded, "in flash"),
                *([(self.own_loaded, f"in flash, {both}")] if self.own_loaded else []),
            ]
        own = [(self.own_file, both), (self.own_loaded, f"in loaded bytes, {both}")]
        return [(self.file, ""), (self.loaded, "in loaded bytes"), *((a, b) for a, b in own if a is not None)]


def size_change(
    verdict: ProfileVerdict, reference: ProfileVerdict, linker: LinkerEffect | None
) -> SizeChange:
    """`linker` is the reference as the profile's linker links it."""
    file, loaded = verdict.total_bytes, verdict.total_loaded_bytes
    change = SizeChange(
        _ratio(file, reference.total_bytes),
        _ratio(loaded, reference.total_loaded_bytes),
        ram=(verdict.total_memory_bytes, reference.total_memory_bytes) if reference.is_firmware else None,
    )
    if not linker:
        return change
    if linker.bytes is None or linker.loaded_bytes is None:
        return replace(change, linker=linker.linker, problem=linker.finding)
    own_file, own_loaded = _ratio(file, linker.bytes), _ratio(loaded, linker.loaded_bytes)
    return replace(change, linker=linker.linker, own_file=own_file, own_loaded=own_loaded)


def _ratio(ours: int, theirs: int) -> float:
    return max(1, ours) / max(1, theirs)


def in_words(ratio: float) -> str:
    if abs(ratio - 1) < _SAME_SIZE:
        return "the same size"
    return f"{percent(ratio - 1)} {'larger' if ratio > 1 else 'smaller'}"
