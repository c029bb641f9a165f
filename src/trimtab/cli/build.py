from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from trimtab.base.errors import InputError, ToolMissingError
from trimtab.base.model.builds import ProfileBuild
from trimtab.cli import options, outputs
from trimtab.report.progress import TerminalProgress
from trimtab.workflows import configuration

_FAILED = 1


def build(
    *,
    profile: Annotated[
        list[str], Parameter(help="The profile to build. Repeat it, or use commas, for several.")
    ],
    config: options.ConfigFile = None,
    workdir: options.Workdir = None,
    compiler: options.Compiler = None,
    save_training: Annotated[str | None, Parameter(help="Save what training learned to this file.")] = None,
    use_training: options.UseTraining = None,
    fresh: options.Fresh = False,
    json: options.Json = None,
) -> int:
    from trimtab.build.build import build_profiles
    from trimtab.build.project import open_project

    loaded = configuration.read_or_infer_config(config, compiler, use_training, workdir, TerminalProgress())
    chosen = loaded.select(options.split_names(*profile))
    trained = sum(each.pgo for each in chosen)
    if (save_training and trained != 1) or (use_training and not trained):
        raise InputError(
            "A training file goes with one profile that trains.", "Use --profile pgo, lean or bolt."
        )
    outputs.check_outputs(json, save_training)
    with open_project(loaded, workdir, TerminalProgress(), fresh=fresh) as project:
        result = build_profiles(project, chosen)
        for each in result.profiles:
            if save_training and each.training and each.status == "built":
                outputs.write_output(save_training, Path(each.training.path).read_bytes())
    outputs.write_json(json, result)
    options.terminal(json, save_training).builds(result)
    return max(map(_exit_status, result.profiles))


def _exit_status(profile: ProfileBuild) -> int:
    from trimtab.build.build import NO_TRAINING

    if profile.status == "skipped":
        return InputError.exit_status if profile.reason == NO_TRAINING else ToolMissingError.exit_status
    return _FAILED if profile.status == "failed" else 0
