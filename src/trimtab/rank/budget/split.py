"""Divides the inputs into those that fit the factors, those that choose the ranks, and those that judge."""

from collections.abc import Sequence
from dataclasses import dataclass

from trimtab.rank.analysis.subspace import is_held_out
from trimtab.rank.arrays.elements import Array
from trimtab.rank.arrays.inputs import Input
from trimtab.rank.arrays.signature import Signature

_MOST_TUNING = 32  # their outputs are kept in memory


@dataclass(frozen=True)
class InputSplit:
    fitting: list[Input]
    tuning: list[Input]
    held_out: list[Input]
    is_held_out: bool  # false if there was only one input, which then has all three parts
    warnings: list[str]


def split_inputs(distinct: Sequence[Input], given: Sequence[Input], signature: Signature) -> InputSplit:
    """`given` are the user's held-out inputs."""
    held_out, rest, warnings = _unseen(given, distinct, signature), list(distinct), []
    if copies := len(given) - len(held_out):
        warnings.append(
            f"{copies} of the {len(given)} held-out inputs repeat those of --inputs, and would flatter the "
            "cosine. They are left out."
        )
    if not held_out:
        aside, rest = _every_fourth(distinct, len(distinct))
        held_out = _unseen(aside, rest, signature)
        warnings.append(
            f"There are no held-out inputs, so {len(held_out)} of --inputs were set aside to judge by. The "
            "cosine flatters if they resemble the others. Give inputs from elsewhere with --held-out."
            if held_out
            else "There are no held-out inputs, so the cosine is of the input that the factors were fitted "
            "to, and flatters them. Give others with --held-out."
        )
    tuning, fitting = _every_fourth(rest, _MOST_TUNING)
    return InputSplit(fitting, tuning or fitting, held_out or fitting, bool(held_out), warnings)


def _every_fourth(inputs: Sequence[Input], most: int) -> tuple[list[Input], list[Input]]:
    """And the others. Past `most`, they are taken further apart."""
    fourths = [index for index in range(len(inputs)) if is_held_out(index)]
    taken = fourths[:: -(-len(fourths) // most) or 1]
    return [inputs[index] for index in taken], [
        inputs[index] for index in sorted({*range(len(inputs))} - {*taken})
    ]


def _unseen(candidates: Sequence[Input], seen: Sequence[Input], signature: Signature) -> list[Input]:
    """An input is a copy if most of its batch's examples are, however they were batched."""
    examples = [_examples(each.values(signature)) for each in candidates]
    new = set[int]().union(*examples)
    for each in seen if candidates else ():
        new -= _examples(each.values(signature))
    return [each for each, own in zip(candidates, examples, strict=True) if 2 * len(own & new) > len(own)]


def _examples(values: Sequence[Array]) -> set[int]:
    is_batch = all(each.ndim > 1 and len(each) == len(values[0]) > 0 for each in values)
    examples = zip(*values, strict=True) if values and is_batch else [values]
    return {hash(tuple(part.tobytes() for part in example)) for example in examples}
