"""Builds each method's model, with as many cuts as the budget allows on the tuning inputs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Protocol

import numpy as np

from trimtab.base.model.progress import Progress
from trimtab.base.model.rank import Method
from trimtab.base.store.files import remove_folder
from trimtab.rank.arrays.elements import Array
from trimtab.rank.budget.allocate import Ranks, RankSchedule
from trimtab.rank.budget.fit import FittedWeight
from trimtab.rank.onnx.factor import Factoring
from trimtab.rank.onnx.file import OnnxFile
from trimtab.rank.onnx.quantize import quantize

_CLOSE_ENOUGH = 0.005  # of the work that is left


class _Factorizer(Protocol):
    def __call__(self, weight: FittedWeight, rank: int, /) -> tuple[Array, Array]: ...


@dataclass(frozen=True)
class ChangedModel:
    path: Path
    ranks: Ranks

    def delete(self) -> None:
        remove_folder(self.path.parent)


class ModelWriter:
    """Each model gets a folder, and the name that the user's copy will have: its data file goes by that."""

    def __init__(self, file: OnnxFile, folder: Path, name: str) -> None:
        self._file, self._folder, self._name, self._numbers = file, folder, name, count()

    @cached_property
    def int8(self) -> ChangedModel:
        return self.quantized({})

    def factored(self, ranks: Ranks, factorize: _Factorizer = FittedWeight.factors) -> ChangedModel:
        factoring = Factoring(self._file)
        for weight, rank in ranks.items():
            outer, inner = factorize(weight, rank)
            for node in weight.sides:
                factoring.replace(factoring.weight(node), outer, inner)
        self._file.save(factoring.finish(), path := self._new_path())
        return ChangedModel(path, ranks)

    def quantized(self, ranks: Ranks) -> ChangedModel:
        source = self.factored(ranks)
        try:
            return ChangedModel(quantize(OnnxFile(source.path), self._new_path()).path, ranks)
        finally:
            source.delete()

    def _new_path(self) -> Path:
        (folder := self._folder / str(next(self._numbers))).mkdir(parents=True)
        return folder / self._name


class RankSearch:
    def __init__(
        self,
        writer: ModelWriter,
        schedule: RankSchedule,
        work: float,
        will_meet: Callable[[Path], bool],
        progress: Progress,
    ) -> None:
        """`work` is the whole model's."""
        self._writer, self._schedule, self._will_meet, self._progress = writer, schedule, will_meet, progress
        self._left = 1 - schedule.saved / work

    @property
    def methods(self) -> Mapping[Method, Callable[[], ChangedModel]]:
        """Where not even one cut is within the budget, a method's model has that one, to show by how much."""
        if not len(self._schedule):
            return {"int8": lambda: self._writer.int8}
        return {"low-rank": lambda: self._low_rank[1], "int8": lambda: self._writer.int8, "both": self._both}

    @cached_property
    def _low_rank(self) -> tuple[int, ChangedModel]:
        return self._bisect(self._writer.factored, len(self._schedule))

    def _both(self) -> ChangedModel:
        most = self._low_rank[0]
        if not self._will_meet(self._writer.int8.path):  # and so no search can help
            return self._writer.quantized(self._schedule.ranks(most))
        return self._bisect(self._writer.quantized, most)[1]

    def _bisect(self, write: Callable[[Ranks], ChangedModel], most: int) -> tuple[int, ChangedModel]:
        """Halves the range of work. `low` cuts are within the budget, and more than `high` are not."""
        low, high, best = 0, most, None
        while low < high and (not best or self._left[high] < (1 - _CLOSE_ENOUGH) * self._left[low]):
            middle = (self._left[low] + self._left[high]) / 2
            cuts = min(high, max(low + 1, int(np.count_nonzero(self._left > middle))))
            self._progress.update(f"at {self._left[cuts]:.1%} of the work")
            model = write(self._schedule.ranks(cuts))
            if self._will_meet(model.path):
                low, best, dropped = cuts, model, best
            else:
                high, dropped = cuts - 1, model
            if dropped:
                dropped.delete()
        return (low, best) if best else (1, write(self._schedule.ranks(1)))
