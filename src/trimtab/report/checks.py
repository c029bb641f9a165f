"""A verdict's checks and sizes in words, the same in every report."""

from trimtab.base.model.evaluation import CheckName, Evaluation
from trimtab.report import words

TITLES: dict[CheckName, str] = {
    "ran": "Its code ran",
    "tests": "Tests",
    "interface": "Interface",
    "output": "Output",
    "size": "Size",
    "time": "Timing",
    "costs": "Other costs",
    "training": "Training",
}
NOTE = "To ship, a gain must also pass every check. An unmet one allows an offer, and a failed one rejects."
_SIZE_NOTE = (
    "Loaded bytes are code and data with no padding. A profile is credited only with a saving "
    "that shows in both the file and its loaded bytes, and that its linker would not give the baseline too."
)
_FIRMWARE_NOTE = (
    "Flash is code, constants and the first values of variables. RAM is the static variables, with a stack "
    "or a heap only if the linker script reserves one. The file's length decides nothing."
)


def size_header(evaluation: Evaluation) -> list[str]:
    is_firmware = evaluation.profiles[0].is_firmware
    return ["Profile", ">File", *([">Flash", ">RAM"] if is_firmware else [">Loaded", ">Static memory"])]


def size_note(evaluation: Evaluation) -> str:
    return _FIRMWARE_NOTE if evaluation.profiles[0].is_firmware else _SIZE_NOTE


def size_rows(evaluation: Evaluation) -> list[list[str]]:
    baseline = evaluation.profiles[0]
    whole = (baseline.total_bytes, baseline.total_loaded_bytes, baseline.total_memory_bytes)
    sizes: dict[str, tuple[int | None, ...]] = {
        f"{baseline.name} with {each.linker}": (each.bytes, each.loaded_bytes, None)
        for each in evaluation.linkers
        if each.bytes
    } | {
        each.name: (each.total_bytes, each.total_loaded_bytes, each.total_memory_bytes)
        for each in evaluation.profiles
        if each.decision
    }
    rows = [[name, *map(_against, counts, whole)] for name, counts in sizes.items()]
    return [[baseline.name, *(f"{each:,}" for each in whole)], *rows]


def _against(count: int | None, baseline: int) -> str:
    if count is None:
        return words.NOTHING
    return f"{count:,} ({words.change(count / baseline)})" if baseline else f"{count:,}"
