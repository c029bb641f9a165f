"""Where every command gets its config: from a file, by inspecting the project, or from the defaults."""

import os
from pathlib import Path

from trimtab.base.config.load import FILE_NAME, Config, default_config, load_config, locate_compiler
from trimtab.base.errors import InputError
from trimtab.base.model.progress import Progress
from trimtab.workflows.project_inputs import check_project_inputs

DEMO = Path(__file__).parents[1] / "demo"

_Named = str | os.PathLike[str] | None


def read_config(path: _Named, compiler: str | None = None, use_training: _Named = None) -> Config:
    config = load_config(Path(path) if path else None)
    return _finished(config.with_compiler(locate_compiler(compiler, Path.cwd())), use_training)


def read_or_infer_config(
    path: _Named,
    compiler: str | None,
    use_training: _Named,
    workdir: Path | None,
    progress: Progress,
) -> Config:
    """With no file named and none here, the project is inspected, as by `init`."""
    if path or os.path.lexists(FILE_NAME):
        return read_config(path, compiler, use_training)
    from trimtab.workflows.init.workflow import InitOptions, inferred_config

    asked = InitOptions(compiler=locate_compiler(compiler, Path.cwd()), workdir=workdir)
    return _finished(inferred_config(Path(FILE_NAME).absolute(), asked, progress), use_training)


def read_or_default_config(path: _Named) -> Config:
    """For commands that build nothing, and so can do without a file."""
    return check_project_inputs(
        load_config(Path(path) if path else None) if path or os.path.exists(FILE_NAME) else default_config()
    )


def demo_config(compiler: str | None) -> Config:
    from trimtab.workflows.doctor import ablest_compiler

    config = read_config(DEMO, compiler)
    return (
        config if compiler else config.with_compiler(ablest_compiler(config.select(config.default_profiles)))
    )


def _finished(config: Config, use_training: _Named = None) -> Config:
    """Checks the names that only the upper layers know."""
    from trimtab.systems.registry import check_names
    from trimtab.toolchain.recipe import check_knobs

    try:
        check_names(config)
        for name in config.own_profiles:
            check_knobs(config.profiles[name])
    except InputError as error:
        raise InputError(f"{config.path}: {error.message}", error.hint) from None
    return check_project_inputs(
        config.with_training(Path(use_training).absolute()) if use_training else config
    )
