from typing import Annotated

from cyclopts import Parameter

from trimtab import api
from trimtab.base.errors import InputError
from trimtab.cli import options, outputs
from trimtab.report.progress import TerminalProgress

_STATUSES = {"mismatch": 1, "refused": InputError.exit_status}


def adopt(
    *,
    profile: Annotated[str, Parameter(help="The profile that the project should build by itself.")],
    dry_run: Annotated[bool, options.switch("Show the diff, and change nothing.")] = False,
    no_verify: Annotated[bool, options.switch("Don't build the patched project first.")] = False,
    force: Annotated[bool, options.switch("Adopt a profile that was rejected.")] = False,
    into: Annotated[str | None, Parameter(help="The folder of the source for its build files.")] = None,
    docs: Annotated[str | None, Parameter(help="The folder of the source for its page.")] = None,
    extend: Annotated[
        str | None, Parameter(help="Add the profile as a value of this CMake option of the project's own.")
    ] = None,
    beside: Annotated[bool, options.switch("Add an option even if the project has one of its own.")] = False,
    config: options.ConfigFile = None,
    workdir: options.Workdir = None,
    compiler: options.Compiler = None,
    json: options.Json = None,
) -> int:
    from trimtab.report.adoption import AdoptionTerminal

    outputs.check_outputs(json)
    adoption = api.adopt(
        config,
        profile=profile,
        dry_run=dry_run,
        verify=not no_verify,
        force=force,
        into=into,
        docs=docs,
        extend=extend,
        beside=beside,
        workdir=workdir,
        compiler=compiler,
        progress=TerminalProgress(),
    )
    outputs.write_json(json, adoption)
    AdoptionTerminal(stderr=json == outputs.STDOUT).adoption(adoption)
    return _STATUSES.get(adoption.outcome, 0)
