"""The log: a block for each call, with the share of each operand's singular values in each bucket."""

from itertools import pairwise

from trimtab.base.model.rank import BUCKET_EDGES, LoggedCall, LoggedOperand
from trimtab.report.escape import one_line


def log_block(call: LoggedCall) -> str:
    lines = [f"CALL: {one_line(call.name)}", f"  OP: {one_line(call.op)}"]
    for operand in call.operands:
        lines.append(f"    {operand.role}: {operand.type}")
        lines += [f"      {line}" for line in _shares(operand)]
    return "".join(f"{line}\n" for line in lines)


def _shares(operand: LoggedOperand) -> list[str]:
    if operand.nonfinite:
        return [f"NaN or infinity in {operand.nonfinite} of its elements: it has no singular values."]
    total = sum(operand.buckets)
    bounds = [f"<= {high:6g} and > {low:6g}" for high, low in pairwise(BUCKET_EDGES)] + ["== 0."]
    return [
        f"{100 * count / total:5.1f}% of normalized singular values are {bound}"
        for count, bound in zip(operand.buckets, bounds, strict=True)
        if count
    ] or ["It is empty, and has no singular values."]
