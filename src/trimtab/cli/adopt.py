from typing import Annotated

from cyclopts import Parameter

from trimtab.base.errors import InputError
from trimtab.cli import options, outputs
from trimtab.report.progress import TerminalProgress
from trimtab.workflows import configuration

_STATUSES = {"mismatch": 1, "refused": InputError.exit_status}


def adopt(
    *,
    profile: Annotated[str, Parameter(help="The profile that the project should build by itself.")],
    dry_run: Annotated[bool, options.switch("Show the diff, and change nothing.")] = False,
    no_verify: Annotated[bool, options.switch("Don't build the patched project first.")] = False,
    force: Annotated[bool, options.switch("Adopt a profile that was rejected.")] = False,
    config: options.ConfigFile = None,
    workdir: options.Workdir = None,
    compiler: options.Compiler = None,
    json: options.Json = None,
) -> int:
    from trimtab.build.project import open_project
    from trimtab.report.adoption import AdoptionTerminal, adoption_page
    from trimtab.report.files import save_report
    from trimtab.workflows.adopt import workflow

    loaded = configuration.read_config(config, compiler)
    [chosen] = loaded.select([profile])
    workflow.check_profile(chosen)
    outputs.check_outputs(json)
    asked, reports = (
        workflow.AdoptOptions(dry_run, not no_verify, force),
        workflow.Reports(save_report, adoption_page),
    )
    with open_project(loaded, workdir, TerminalProgress()) as project:
        adoption = workflow.adopt(project, chosen, asked, reports)
    outputs.write_json(json, adoption)
    AdoptionTerminal(stderr=json == outputs.STDOUT).adoption(adoption)
    return _STATUSES.get(adoption.outcome, 0)
