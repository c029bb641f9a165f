"""The share of time in scoped code, in words."""

from trimtab.base.model.share import TimePart, TimeShare

TITLE = "Time in scope"
HEADER = ["Benchmark", "Time in scope (interval)", "The rest"]
NOTE = (
    "A profile's flags reach only the scoped code. These are shares of the baseline's time; "
    "each change in time is of the whole benchmark."
)

_PARTS_NAMED = 4
_LEAST_NAMED = 0.01


def percent(share: float) -> str:
    """Never rounds some time to none, or most of it to all."""
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 0.999_999 else f"{share:.0%}"


def part_name(part: TimePart, share: TimeShare) -> str:
    if part.kind == "unknown":
        return f"unknown code in {part.file}" if part.file else "not sampled"
    if part.kind in ("kernel", "waiting"):
        return part.kind
    if part.kind == "unscoped" and any(
        each.kind == "scoped" and each.file == part.file for each in share.parts
    ):
        return f"other code in {part.file}"
    return part.file or "generated code"


def in_scope(share: TimeShare) -> str:
    if share.share is None or share.low is None or share.high is None:
        return "not measured"
    return f"{percent(share.share)} ({share.low:.0%} to {share.high:.0%})"


def the_rest(share: TimeShare) -> str:
    rest = [part for part in share.parts if part.kind != "scoped"]
    named = [part for part in rest[:_PARTS_NAMED] if part.share >= _LEAST_NAMED]
    texts = [f"{part_name(part, share)} {percent(part.share)}" for part in named]
    if others := sum(part.share for part in rest[len(named) :]):
        texts.append(f"{'others ' if named else ''}{percent(others)}")
    return share.problem or ", ".join(texts) or "none"


def row(share: TimeShare) -> list[str]:
    return [f"{share.benchmark} ({share.metric})", in_scope(share), the_rest(share)]
