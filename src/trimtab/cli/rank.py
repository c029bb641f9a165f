import sys
from typing import Annotated

from cyclopts import Group, Parameter

from trimtab import api
from trimtab.base.errors import InputError
from trimtab.base.model.rank import (
    DEFAULT_CALL_SECONDS,
    DEFAULT_ERROR,
    DEFAULT_SUBSPACE_GIB,
    Layout,
    LoggedCall,
    Runtime,
)
from trimtab.cli import options, outputs
from trimtab.report.progress import TerminalProgress

_MODEL, _IREE, _TRIAL, _REPORTS = (
    Group.create_ordered(name) for name in ("Models", "IREE", "Trying a cheaper model", "Reports")
)


def _option(text: str, group: Group, name: str | None = None) -> Parameter:
    return Parameter(name, help=text, group=group, allow_leading_hyphen=True, json_list=False)


def _files(text: str, group: Group) -> Parameter:
    return Parameter(help=text, group=group, consume_multiple=True, json_list=False)


def rank(
    file: Annotated[
        str,
        Parameter(
            help="A model (.onnx, .mlir, .mlirbc), or matrices: a .npy, .npz or .safetensors file, a folder "
            "of them, or a safetensors index."
        ),
    ],
    /,
    *more: Annotated[str, Parameter(help="More files of matrices.")],
    error: Annotated[float, Parameter(help="The relative error that an operand may have.")] = DEFAULT_ERROR,
    layout: Annotated[
        Layout | None,
        Parameter(help="Read a stored array of over two axes as a stack of matrices, or as a filter."),
    ] = None,
    input: Annotated[
        list[str] | None,
        _option("One argument of a call: 2x2xf32=1,2,3,4 or @file.npy. Repeat it for each.", _MODEL),
    ] = None,
    inputs: Annotated[
        list[str] | None,
        _files(
            "Many calls: .npz files, folders of them, or text files with one call's arguments a line.", _MODEL
        ),
    ] = None,
    runtime: Annotated[
        Runtime | None, _option("For ONNX. Default: onnxruntime, unless an IREE option is given.", _MODEL)
    ] = None,
    timeout: Annotated[float, _option("Seconds that one call may take.", _MODEL)] = DEFAULT_CALL_SECONDS,
    subspace_memory: Annotated[
        float, _option("GiB for the subspaces that inputs share.", _MODEL)
    ] = DEFAULT_SUBSPACE_GIB,
    function: Annotated[
        str | None, _option("The function to call. Default: the only one, or main.", _IREE)
    ] = None,
    compile_flag: Annotated[
        list[str] | None, _option("A flag for iree-compile. Repeat it for each.", _IREE)
    ] = None,
    parameters: Annotated[
        list[str] | None, _option("A parameter file, as FILE or SCOPE=FILE.", _IREE)
    ] = None,
    device: Annotated[str | None, _option("The device to run on. Default: local-task.", _IREE)] = None,
    try_: Annotated[
        bool,
        Parameter(
            "--try",
            help="Factor an ONNX model's weights, and measure the result.",
            group=_TRIAL,
            show_default=False,
        ),
    ] = False,
    min_cosine: Annotated[
        float | None,
        _option("Recommend low rank, int8, both or none, keeping the outputs' cosine at least this.", _TRIAL),
    ] = None,
    quality: Annotated[
        str | None,
        _option("Judge by this command instead. It takes {model} and {split}, and prints a score.", _TRIAL),
    ] = None,
    min_quality: Annotated[
        float | None, _option("The least score of --quality that will do.", _TRIAL)
    ] = None,
    site: Annotated[
        list[str] | None, _option("Factor only these sites or layers. A * matches any text.", _TRIAL)
    ] = None,
    keep: Annotated[
        float | None, _option("Keep this share of each weight's parameters, whatever the error.", _TRIAL)
    ] = None,
    held_out: Annotated[
        list[str] | None,
        _files("Inputs to measure on, given as for --inputs.", _TRIAL),
    ] = None,
    write_model: Annotated[
        str | None, _option("Write the recommended or factored model to this file.", _TRIAL)
    ] = None,
    top: Annotated[int, _option("How many sites to list, or 0 for all.", _REPORTS)] = 12,
    log: Annotated[
        bool,
        Parameter(help="Print each call's singular values, by bucket.", group=_REPORTS, show_default=False),
    ] = False,
    html: Annotated[
        str | None, _option("Write a page with a heat map and the spectra to this file.", _REPORTS)
    ] = None,
    csv: Annotated[
        str | None, _option("Write a line for each operand to this file, or - for standard output.", _REPORTS)
    ] = None,
    json: Annotated[options.Json, Parameter(group=_REPORTS)] = None,
) -> None:
    from trimtab.report.rank.log import log_block
    from trimtab.report.rank.terminal import RankTerminal

    if top < 0 or write_model == outputs.STDOUT:
        raise InputError(
            "--top can't be negative." if top < 0 else "--write-model needs a file.",
            "See 'trimtab rank --help'.",
        )
    destinations = (json, csv, html, write_model)
    outputs.check_outputs(*destinations)
    is_stdout_taken = outputs.STDOUT in destinations

    def print_call(call: LoggedCall) -> None:
        stream = sys.stderr if is_stdout_taken else sys.stdout
        stream.write(log_block(call))
        stream.flush()

    progress = TerminalProgress()
    report = api.rank(
        [file, *more],
        input=input,
        inputs=inputs,
        error=error,
        layout=layout,
        runtime=runtime,
        timeout=timeout,
        subspace_memory=subspace_memory,
        function=function,
        compile_flags=compile_flag,
        parameters=parameters,
        device=device,
        try_=try_,
        sites=site,
        keep=keep,
        min_cosine=min_cosine,
        quality=quality,
        min_quality=min_quality,
        held_out=held_out,
        write_model=write_model,
        will_write=outputs.files(json, csv, html),
        log=print_call if log else None,
        progress=progress,
    )
    for warning in report.warnings:
        progress.warn(warning)
    _write_files(report, json, csv, html)
    RankTerminal(stderr=is_stdout_taken or log).rank(report, top)


def _write_files(report: api.RankReport, json: str | None, csv: str | None, html: str | None) -> None:
    from trimtab.report.rank.page import rank_page
    from trimtab.report.rank.sheet import rank_sheet

    outputs.write_json(json, report)
    if csv:
        outputs.write_output(csv, rank_sheet(report).encode())
    if html:
        outputs.write_output(html, rank_page(report).encode())
