from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from trimtab import api
from trimtab.base.model.advice import DEFAULT_BUILDS
from trimtab.cli import options as shared
from trimtab.cli import outputs
from trimtab.report.progress import TerminalProgress


def advise(
    file: Annotated[
        Path | None,
        Parameter(
            help="A binary or an IREE module. With none, the project is built, and savings are measured."
        ),
    ] = None,
    /,
    *,
    options: Annotated[
        bool, shared.switch("Switch each of the project's own options and defines too.")
    ] = False,
    builds: Annotated[int, Parameter(help="The most changes to compile. Relinks are free.")] = DEFAULT_BUILDS,
    profile: Annotated[str | None, Parameter(help="The profile to advise on. Default: release.")] = None,
    config: shared.ConfigFile = None,
    workdir: shared.Workdir = None,
    compiler: shared.Compiler = None,
    fresh: shared.Fresh = False,
    debug_file: Annotated[
        list[Path] | None, Parameter(help="Take symbols and debug information from this file.")
    ] = None,
    debug_dir: Annotated[list[Path] | None, Parameter(help="Look for debug files here too.")] = None,
    json: shared.Json = None,
    markdown: shared.Markdown = None,
    html: shared.Html = None,
) -> None:
    from trimtab.report.advice.markdown import advice_markdown
    from trimtab.report.advice.page import advice_page
    from trimtab.report.advice.terminal import AdviceTerminal

    outputs.check_outputs(json, markdown, html, inputs=[file, *(debug_file or ())])
    advice = api.advise(
        file,
        options=options,
        builds=builds,
        profile=profile,
        config=config,
        workdir=workdir,
        compiler=compiler,
        fresh=fresh,
        debug_files=debug_file or (),
        debug_dirs=debug_dir or (),
        progress=TerminalProgress(),
    )
    outputs.write_json(json, advice)
    outputs.write_output(markdown, advice_markdown(advice).encode())
    outputs.write_output(html, advice_page(advice).encode())
    AdviceTerminal(stderr=outputs.STDOUT in (json, markdown, html)).advice(advice)
