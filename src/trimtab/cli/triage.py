from typing import Annotated

from cyclopts import Parameter, validators

from trimtab import api
from trimtab.cli import options, outputs
from trimtab.cli.outputs import STDOUT
from trimtab.report.progress import TerminalProgress

_BROKEN = 1


def triage(
    *,
    profile: Annotated[str, Parameter(help="The profile whose tests to run.")],
    bisect: Annotated[
        bool, options.switch("Find the files or flags to leave out, and a profile that passes.")
    ] = False,
    write: Annotated[bool, options.switch("Update the expectations file.")] = False,
    test: Annotated[list[str] | None, Parameter(help="Run only this test. Repeat it for several.")] = None,
    quick: Annotated[bool, options.switch("Make no builds with assertions or sanitizers.")] = False,
    jobs: Annotated[
        int | None,
        Parameter(help="Tests at once, in place of the config's.", validator=validators.Number(gte=1)),
    ] = None,
    reruns: Annotated[
        int | None,
        Parameter(help="Runs to spend on each failure. Default: 20.", validator=validators.Number(gte=10)),
    ] = None,
    whole_suite: Annotated[
        bool, options.switch("Rerun the whole suite to find a job count, and run it on the baseline too.")
    ] = False,
    building: options.Building = options.BUILDING,
    json: options.Json = None,
    markdown: options.Markdown = None,
    junit: Annotated[
        str | None,
        Parameter(help="Write JUnit XML to this file, or - for standard output.", allow_leading_hyphen=True),
    ] = None,
) -> int:
    from trimtab.report.triage.markdown import triage_markdown
    from trimtab.report.triage.terminal import TriageTerminal

    outputs.check_outputs(json, markdown, junit)

    def show(result: api.Triage) -> None:
        outputs.write_json(json, result)
        outputs.write_output(markdown, triage_markdown(result).encode())
        TriageTerminal(stderr=STDOUT in (json, markdown, junit)).triage(result)

    class TriageProgress(TerminalProgress):
        def triage_stopped(self, triage: api.Triage) -> None:
            show(triage)

    result = api.triage(
        profile=profile,
        bisect=bisect,
        write=write,
        tests=test,
        quick=quick,
        jobs=jobs,
        reruns=reruns,
        whole_suite=whole_suite,
        junit=outputs.destination(junit),
        will_write=outputs.files(json, markdown),
        progress=TriageProgress(),
        **vars(building),
    )
    show(result)
    return _BROKEN if result.with_verdict("caused") else 0
