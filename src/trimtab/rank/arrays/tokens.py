"""Looks in a call's integer arguments for what makes low rank trivial, or the run meaningless.

Padded and repeated tokens rarely give equal rows, since positions are added to them, so the matrices
alone don't show them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trimtab.base.model.rank import Trivial
from trimtab.rank.arrays.elements import Array
from trimtab.rank.arrays.signature import Signature

_SHORTEST = 8
_PADDED = 0.25  # of the positions
_DISTINCT = 0.25  # of the tokens; prose has over 0.4 at 512 tokens


def odd_masks(signature: Signature, values: Sequence[Array]) -> dict[str, str]:
    """A warning for each argument that is named a mask, and is none."""
    return {
        argument.name: f"{argument.name} holds numbers from {value.min()} to {value.max()}, where a mask "
        "holds only 0 and 1. The results may mean nothing."
        for argument, value in zip(signature.arguments, values, strict=True)
        if "mask" in argument.name.lower() and value.dtype.kind in "iu" and not _is_binary(value)
    }


def real_tokens(signature: Signature, values: Sequence[Array]) -> Array | None:
    """(batch, tokens), false for padding. None if no argument surely says where that is."""
    for argument, value in zip(signature.arguments, values, strict=True):
        name = argument.name.lower()
        if "mask" in name and value.ndim == 2 and _is_binary(value) and value.any():
            tokens: Array = value != 0
            # Other masks may mark the padding with ones, or the words to predict.
            ends_in_padding = (tokens[:, :-1] >= tokens[:, 1:]).all() and name in ("mask", "input_mask")
            if name == "attention_mask" or ends_in_padding:
                return tokens
    return None


class Triviality(NamedTuple):
    cause: Trivial
    detail: str


def trivial_tokens(signature: Signature, values: Sequence[Array]) -> list[Triviality]:
    found = []
    for argument, value in zip(signature.arguments, values, strict=True):
        if not _is_sequence(value):
            continue
        rows = value.reshape(-1, value.shape[-1])
        is_mask = "mask" in argument.name.lower()
        if _is_binary(value) and not is_mask:  # such as the segments of a pair of sentences
            continue
        tokens = [np.trim_zeros(row) for row in rows]
        kept = sum(map(len, tokens))
        distinct = sum(len(np.unique(row)) for row in tokens)
        if value.size - kept >= _PADDED * value.size:
            share = 1 - kept / value.size
            found.append(Triviality("padding", f"{share:.0%} of {argument.name} is padding"))
        if not is_mask and kept >= _SHORTEST and distinct <= _DISTINCT * kept:
            found.append(Triviality("repeats", f"{argument.name} has {distinct} distinct tokens in {kept}"))
    return found


def _is_sequence(value: Array) -> bool:
    """Bytes are pixels or quantized numbers, not tokens."""
    is_tokens = value.dtype.kind == "b" or (value.dtype.kind in "iu" and value.dtype.itemsize >= 4)
    return is_tokens and value.ndim in (1, 2) and value.size > 0 and value.shape[-1] >= _SHORTEST


def _is_binary(value: Array) -> bool:
    return bool(((value == 0) | (value == 1)).all())
