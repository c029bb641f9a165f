"""The commands that take a model."""

from collections.abc import Callable
from os import fspath

from trimtab.api.arguments import SILENT, AnyPath, Names, Paths, check_choice, listed
from trimtab.base.errors import InputError
from trimtab.base.model.progress import Progress
from trimtab.base.model.rank import (
    DEFAULT_CALL_SECONDS,
    DEFAULT_ERROR,
    DEFAULT_SUBSPACE_GIB,
    Layout,
    LoggedCall,
    RankReport,
    RankRequest,
    Runtime,
    TrialRequest,
)
from trimtab.base.store.destinations import check_destinations


def rank(
    file: Paths,
    *,
    input: Names | None = (),
    inputs: Paths | None = (),
    error: float = DEFAULT_ERROR,
    layout: Layout | None = None,
    runtime: Runtime | None = None,
    timeout: float = DEFAULT_CALL_SECONDS,
    subspace_memory: float = DEFAULT_SUBSPACE_GIB,
    function: str | None = None,
    compile_flags: Names | None = (),
    parameters: Paths | None = (),
    device: str | None = None,
    try_: bool = False,
    sites: Names | None = (),
    keep: float | None = None,
    min_cosine: float | None = None,
    quality: str | None = None,
    min_quality: float | None = None,
    held_out: Paths | None = (),
    write_model: AnyPath | None = None,
    will_write: Paths = (),
    log: Callable[[LoggedCall], None] | None = None,
    progress: Progress = SILENT,
) -> RankReport:
    """Gives the singular values of a model's matmul operands while it runs, or of stored matrices."""
    from trimtab.rank import workflow
    from trimtab.rank.request import files_named

    check_choice("layout", layout, Layout)
    check_choice("runtime", runtime, Runtime)
    if not (files := listed(file)):
        raise InputError("There is no file to rank.", "Name a model, or files of stored matrices.")
    written = None if write_model is None else fspath(write_model)
    trial = TrialRequest(
        sites=listed(sites),
        keep=keep,
        held_out=listed(held_out),
        write=written,
        min_cosine=min_cosine,
        quality=quality,
        min_quality=min_quality,
    )
    if not try_ and trial != TrialRequest():
        raise InputError(
            "--min-cosine, --quality, --site, --keep, --held-out and --write-model are for --try.",
            "Add --try.",
        )
    request = RankRequest(
        file=files[0],
        more_files=files[1:],
        arguments=listed(input),
        inputs=listed(inputs),
        error=error,
        layout=layout,
        runtime=runtime,
        function=function,
        compile_flags=listed(compile_flags),
        parameters=listed(parameters),
        device=device,
        timeout=timeout,
        subspace_gib=subspace_memory,
        trial=trial if try_ else None,
    )
    check_destinations(*listed(will_write), written, inputs=files_named(request))
    return workflow.rank(request, progress, log)


def rank_arrays(arrays: object, *, error: float = DEFAULT_ERROR) -> RankReport:
    """As `rank`, for any framework's arrays.

    Give an array; a dict from names to arrays, or to the `(lhs, rhs)` of matmuls; or an iterable that gives
    one of those for each input.
    """
    from trimtab.rank import frameworks

    return frameworks.rank_arrays(arrays, error)
