from typing import Annotated

from cyclopts import Parameter

from trimtab import api
from trimtab.base.errors import InputError, ToolMissingError
from trimtab.base.model.builds import NO_TRAINING, ProfileBuild
from trimtab.cli import options, outputs
from trimtab.report.progress import TerminalProgress

_FAILED = 1


def build(
    *,
    profile: Annotated[
        list[str], Parameter(help="The profile to build. Repeat it, or use commas, for several.")
    ],
    building: options.Building = options.BUILDING,
    save_training: Annotated[str | None, Parameter(help="Save what training learned to this file.")] = None,
    json: options.Json = None,
) -> int:
    outputs.check_outputs(json, save_training)
    names, saved = options.split_names(*profile), outputs.destination(save_training)
    result = api.build(profiles=names, save_training=saved, progress=TerminalProgress(), **vars(building))
    outputs.write_json(json, result)
    options.terminal(json, save_training).builds(result)
    return max(map(_exit_status, result.profiles))


def _exit_status(profile: ProfileBuild) -> int:
    if profile.status == "skipped":
        return InputError.exit_status if profile.reason == NO_TRAINING else ToolMissingError.exit_status
    return _FAILED if profile.status == "failed" else 0
