from typing import Annotated

from cyclopts import Parameter, validators

from trimtab.cli import options, outputs
from trimtab.cli.outputs import STDOUT
from trimtab.report.progress import TerminalProgress
from trimtab.workflows import configuration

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
    config: options.ConfigFile = None,
    workdir: options.Workdir = None,
    compiler: options.Compiler = None,
    use_training: options.UseTraining = None,
    fresh: options.Fresh = False,
    json: options.Json = None,
    markdown: options.Markdown = None,
    junit: Annotated[
        str | None,
        Parameter(help="Write JUnit XML to this file, or - for standard output.", allow_leading_hyphen=True),
    ] = None,
) -> int:
    from trimtab.build.project import open_project
    from trimtab.report.triage.junit import triage_junit
    from trimtab.report.triage.markdown import triage_markdown
    from trimtab.report.triage.terminal import TriageTerminal
    from trimtab.workflows.triage import workflow

    loaded = configuration.read_config(config, compiler, use_training).with_tests(jobs=jobs, reruns=reruns)
    [chosen] = loaded.select([profile])
    asked = workflow.TriageOptions(tuple(test or ()), quick, whole_suite, bisect, write)
    workflow.check_request(loaded, chosen, asked)
    outputs.check_outputs(json, markdown, junit)
    if expectations := loaded.expectations_for(chosen):
        outputs.check_outputs(str(expectations) if write else None)
        outputs.check_not_inputs([json, markdown, junit], [str(expectations)])
    with open_project(loaded, workdir, TerminalProgress(), fresh=fresh) as project:
        result, outcomes = workflow.triage(project, chosen, asked)
    outputs.write_json(json, result)
    outputs.write_output(markdown, triage_markdown(result).encode())
    outputs.write_output(junit, triage_junit(result, outcomes))
    TriageTerminal(stderr=STDOUT in (json, markdown, junit)).triage(result)
    return _BROKEN if result.with_verdict("caused") else 0
