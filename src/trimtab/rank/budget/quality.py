"""How close a changed model is to the original: by the cosine of its outputs, or by the user's command."""

import math
import statistics
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from trimtab.base.config.commands import split_command
from trimtab.base.errors import InputError
from trimtab.base.model.rank import OutputError
from trimtab.base.process.query import query
from trimtab.base.process.run import plain_text
from trimtab.rank.arrays.elements import Array, computable, is_numeric, widened
from trimtab.rank.arrays.inputs import Input
from trimtab.rank.arrays.tokens import real_tokens
from trimtab.rank.capture.calls import Runner, TracedModel
from trimtab.rank.outputs import output_error
from trimtab.rank.watchdog import Watchdog

Part = Literal["tuning", "held-out"]

# The worst of other inputs is often worse than the worst of those that chose the ranks.
_SPREADS, _LEAST_MARGIN, _MOST_MARGIN = 2.0, 1.1, 2.0
_DROP_SPENT = 0.8  # of the drop in a command's score that the budget allows


def compare_outputs(
    names: Sequence[str], original: Sequence[Array], changed: Sequence[Array], tokens: Array | None
) -> list[OutputError]:
    """Of one input. An output that is empty in both, as one that is no tensor is, is left out."""
    return [
        _compare(name, _unpadded(before, tokens), _unpadded(after, tokens))
        for name, before, after in zip(names, original, changed, strict=True)
        if before.size or after.size
    ]


def _unpadded(output: Array, tokens: Array | None) -> Array:
    if tokens is not None and output.shape[:2] == tokens.shape:
        return np.asarray(output[tokens])
    return output


def _is_label(output: Array) -> bool:
    return output.dtype.kind in "biu" or not is_numeric(output.dtype)


def _compare(name: str, original: Array, changed: Array) -> OutputError:
    if _is_label(original) and original.shape == changed.shape:
        same = float(np.mean(original == changed))  # the cosine of their one-hot vectors
        return OutputError(name, math.sqrt(2 * (1 - same)), same)
    found = output_error(name, original, changed, None)
    if original.size == 1 and found.error is not None:  # its own cosine is only its sign
        return OutputError(name, found.error, max(-1.0, 1 - found.error**2 / 2))
    return found


def worst_cosine(errors: Iterable[OutputError]) -> float | None:
    cosines = [each.cosine for each in errors]
    known = [each for each in cosines if each is not None]
    return min(known) if known and len(known) == len(cosines) else None


def worst_of_each(by_input: Iterable[Sequence[OutputError]]) -> list[OutputError]:
    by_name: dict[str, list[OutputError]] = {}
    for error in (each for errors in by_input for each in errors):
        by_name.setdefault(error.name, []).append(error)
    return [
        OutputError(name, None, None)
        if (cosine := worst_cosine(errors)) is None
        else OutputError(name, max(each.error or 0.0 for each in errors), cosine)
        for name, errors in by_name.items()
    ]


class _Reference(NamedTuple):
    label: str
    values: list[Array]
    tokens: Array | None
    outputs: list[Array]


class OutputJudge:
    def __init__(
        self, model: TracedModel, names: Sequence[str], tuning: Sequence[Input], watchdog: Watchdog
    ) -> None:
        self._model, self._names, self._watchdog = model, names, watchdog
        self._tuning = [*self._references(tuning)]

    def errors(self, runner: Runner, inputs: Sequence[Input]) -> list[list[OutputError]]:
        """By input."""
        return [self._errors(runner, each) for each in self._references(inputs)]

    def will_meet(self, runner: Runner, least: float) -> bool:
        """Whether the tuning inputs meet the budget with enough to spare for others."""
        losses = []
        for each in self._tuning:
            cosine = worst_cosine(self._errors(runner, each))
            if cosine is None or cosine < least:
                return False
            losses.append(1 - cosine)
        worst = max(losses)
        expected = worst + _SPREADS * statistics.pstdev(losses)
        return min(max(expected, _LEAST_MARGIN * worst), _MOST_MARGIN * worst) <= 1 - least

    def of_constants(self, inputs: Sequence[Input]) -> dict[str, float]:
        """By output, the worst cosine of a model that ignores its input.

        It answers with another input's output, or with the tuning inputs' mean vector: whichever does better.
        """
        first = self._tuning[0]
        means = [self._mean_vector(index) for index in range(len(self._names))]
        others, averages = [], []
        for each in self._references(inputs):
            spread = [
                np.broadcast_to(mean, output.shape) if mean.shape == output.shape[-1:] else other
                for mean, output, other in zip(means, each.outputs, first.outputs, strict=True)
            ]
            others.append(compare_outputs(self._names, each.outputs, first.outputs, each.tokens))
            averages.append(compare_outputs(self._names, each.outputs, spread, each.tokens))
        found: dict[str, float] = {}
        for error in (*worst_of_each(others), *worst_of_each(averages)):
            found[error.name] = max(found.get(error.name, 0.0), error.cosine or 0.0)
        return found

    def _mean_vector(self, index: int) -> Array:
        """Along the last axis. Empty if the output has no such vectors."""
        outputs = [_unpadded(each.outputs[index], each.tokens) for each in self._tuning]
        if any(
            _is_label(each) or not (each.size and each.ndim) or each.shape[-1:] != outputs[0].shape[-1:]
            for each in outputs
        ):
            return np.zeros((0, 0))
        means = [widened(computable(each).reshape(-1, each.shape[-1]).mean(axis=0)) for each in outputs]
        return np.asarray(np.mean(means, axis=0))

    def _references(self, inputs: Sequence[Input]) -> Iterator[_Reference]:
        for each in inputs:
            values = each.values(self._model.signature)
            with self._watchdog.watching(each.label):
                outputs = self._model.run_plain(values)
            yield _Reference(each.label, values, real_tokens(self._model.signature, values), outputs)

    def _errors(self, runner: Runner, reference: _Reference) -> list[OutputError]:
        with self._watchdog.watching(reference.label):
            outputs = runner(reference.values)
        return compare_outputs(self._names, reference.outputs, outputs, reference.tokens)


class QualityCommand:
    """It prints a model's score, and higher is better."""

    def __init__(self, command: str, least: float, original: Path, watchdog: Watchdog) -> None:
        """Scores the original, which the command must not fail on."""
        self._words, self._watchdog = split_command(command), watchdog
        self.is_held_out = "{split}" in command
        self.failures: list[str] = []
        self.original = self._score(original, "held-out")
        if self.original < least:
            raise InputError(
                f"The model itself scores {self.original:g}, which is under --min-quality {least:g}.",
                "Lower it. A higher score must be better, so print a loss with a minus sign.",
            )
        self._least_tuning = least
        if self.is_held_out:
            self._least_tuning = self._score(original, "tuning") - _DROP_SPENT * (self.original - least)

    def will_meet(self, model: Path) -> bool:
        score = self.score(model, "tuning")
        return score is not None and score >= self._least_tuning

    def score(self, model: Path, part: Part) -> float | None:
        """None if the command fails, as it may on a model that is cut too far."""
        try:
            return self._score(model, part)
        except InputError as error:
            self.failures.append(error.message)
            return None

    def _score(self, model: Path, part: Part) -> float:
        words = [each.replace("{split}", part).replace("{model}", str(model)) for each in self._words]
        try:
            with self._watchdog.watching("the quality command"):
                answer = query(words, Path.cwd(), {})
        except OSError as error:
            raise InputError(
                f"The quality command can't be started: {words[0]}: {error.strerror}.", "Check --quality."
            ) from None
        if answer.status:
            raise InputError(
                f"The quality command failed with status {answer.status}: {_last_line(answer.errors)!r}.",
                "Run it by itself, with the model's path for {model}.",
            )
        line = _last_line(plain_text(answer.output))
        try:
            score = float(line)
        except ValueError:
            score = math.nan
        if not math.isfinite(score):
            raise InputError(
                f"The quality command's last line, {line!r}, is not a finite number.",
                "Print the score alone, on the last line of standard output.",
            )
        return score


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2].strip()[:300]
