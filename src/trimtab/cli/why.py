"""`trimtab why`. As for `size`, start-up is most of its time on a small file."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from trimtab.cli import outputs
from trimtab.cli.startup import start_quickly
from trimtab.report.escape import one_line
from trimtab.report.why import why_markdown, why_text


def _output(about: str) -> Parameter:
    return Parameter(help=f"Write {about} to this file, or - for standard output.", allow_leading_hyphen=True)


def why(
    file: Annotated[
        Path, Parameter(help="A program or a shared library. With --profile, an artifact's name.")
    ],
    name: Annotated[
        str, Parameter(help="A symbol, a source file, or an archive's member such as libz.a(crc32.o).")
    ],
    /,
    *,
    profile: Annotated[
        str | None, Parameter(help="Build this profile, and link it again for exact references.")
    ] = None,
    config: Annotated[
        Path | None, Parameter(help="The config file, for --profile. Default: trimtab.toml.")
    ] = None,
    workdir: Annotated[
        Path | None, Parameter(help="Where builds go. Default: .trimtab beside the config.")
    ] = None,
    compiler: Annotated[str | None, Parameter(help="clang, gcc or a path, in place of the config's.")] = None,
    debug_file: Annotated[
        list[Path] | None, Parameter(help="Take symbols and debug information from this file.")
    ] = None,
    debug_dir: Annotated[list[Path] | None, Parameter(help="Look for debug files here too.")] = None,
    json: Annotated[str | None, _output("the result as JSON")] = None,
    markdown: Annotated[str | None, _output("Markdown for a pull request")] = None,
) -> None:
    debug_files, debug_dirs = ([*map(str, each or ())] for each in (debug_file, debug_dir))
    outputs.check_outputs(json, markdown, inputs=[file, *debug_files])
    if profile or config:
        from trimtab import api
        from trimtab.report.progress import TerminalProgress

        report = api.why(
            file,
            name,
            profile=profile,
            config=config,
            workdir=workdir,
            compiler=compiler,
            progress=TerminalProgress(),
        )
    else:
        start_quickly()
        from trimtab.binary.graph import why as of_file

        report = of_file.why(str(file), name, debug_files, debug_dirs)
    outputs.write_json(json, report)
    outputs.write_output(markdown, why_markdown(report).encode())
    (sys.stderr if outputs.STDOUT in (json, markdown) else sys.stdout).write(why_text(report))
    sys.stdout.flush()
    remarks = [f"warning: {each}" for each in report.warnings] + [f"note: {each}" for each in report.notes]
    sys.stderr.write("".join(f"{one_line(remark)}\n" for remark in remarks))
