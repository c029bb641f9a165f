from typing import Annotated

from trimtab import api
from trimtab.cli import options, outputs
from trimtab.report.cleanup import CleanupTerminal


def clean(
    *,
    dry_run: Annotated[bool, options.switch("Only say what would go.")] = False,
    reports: Annotated[bool, options.switch("Remove the reports too.")] = False,
    config: options.ConfigFile = None,
    workdir: options.Workdir = None,
    json: options.Json = None,
) -> None:
    outputs.check_outputs(json)
    result = api.clean(config, dry_run=dry_run, reports=reports, workdir=workdir)
    outputs.write_json(json, result)
    CleanupTerminal(stderr=json == outputs.STDOUT).cleanup(result)
