from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from trimtab import api
from trimtab.base.model.tuning import DEFAULT_BUILDS
from trimtab.cli import options, outputs
from trimtab.report.progress import TerminalProgress
from trimtab.report.tune.terminal import TuningTerminal
from trimtab.report.words import markdown_path


def tune(
    *,
    goal: Annotated[Literal["size", "speed"], Parameter(help="Find the smallest build, or the fastest.")],
    max_slowdown: Annotated[
        str | None, Parameter(help="The most time that it may lose, such as 3%. Default: the config's.")
    ] = None,
    max_growth: Annotated[
        str | None, Parameter(help="The most that it may grow, such as 10%. Default: the config's.")
    ] = None,
    allow: Annotated[
        list[str] | None,
        Parameter(help="Costs that it may pay, with commas between: 'trimtab knobs' lists them."),
    ] = None,
    builds: Annotated[
        int, Parameter(help="The most candidates to compile. Relinks are free.")
    ] = DEFAULT_BUILDS,
    minutes: Annotated[
        float | None, Parameter(help="Start no trial after this long. Judging the best takes more.")
    ] = None,
    write: Annotated[bool, options.switch("Add the winner to the config, as [profile.tuned].")] = False,
    cluster: Annotated[
        str | None, Parameter(help="A Dask scheduler's address. Its workers build candidates ahead.")
    ] = None,
    config: options.ConfigFile = None,
    workdir: options.Workdir = None,
    compiler: options.Compiler = None,
    fresh: options.Fresh = False,
    json: options.Json = None,
    markdown: options.Markdown = None,
    html: options.Html = None,
) -> None:
    outputs.check_outputs(json, markdown, html)
    tuning = api.tune(
        config,
        goal=goal,
        max_slowdown=max_slowdown,
        max_growth=max_growth,
        allow=[name.strip() for text in allow or () for name in text.split(",") if name.strip()],
        builds=builds,
        minutes=minutes,
        write=write,
        cluster=cluster,
        workdir=workdir,
        compiler=compiler,
        fresh=fresh,
        progress=TerminalProgress(),
    )
    outputs.write_json(json, tuning)
    outputs.write_output(markdown, markdown_path(tuning).read_bytes())
    outputs.write_output(html, Path(tuning.report).read_bytes())
    TuningTerminal(stderr=outputs.STDOUT in (json, markdown, html)).tuning(tuning)
