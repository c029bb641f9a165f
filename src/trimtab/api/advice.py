"""The commands that say what keeps the bytes, in a file or in a project."""

from os import fspath

from trimtab.api.arguments import SILENT, AnyPath, Paths, as_path, check_at_least, listed
from trimtab.base.errors import InputError
from trimtab.base.model.advice import DEFAULT_BUILDS, Advice
from trimtab.base.model.profile import BASELINE
from trimtab.base.model.progress import Progress
from trimtab.base.model.why import WhyReport
from trimtab.workflows.configuration import read_or_infer_config


def why(
    file: AnyPath,
    name: str,
    *,
    profile: str | None = None,
    config: AnyPath | None = None,
    workdir: AnyPath | None = None,
    compiler: str | None = None,
    debug_files: Paths = (),
    debug_dirs: Paths = (),
    progress: Progress = SILENT,
) -> WhyReport:
    """Says what keeps a symbol, source file or archive member. With `profile`, `file` names an artifact."""
    if not (profile or config):
        from trimtab.binary.graph import why as of_file

        return of_file.why(fspath(file), name, listed(debug_files), listed(debug_dirs))
    from trimtab.build.project import open_project
    from trimtab.workflows.advise.workflow import why_in_project

    loaded = read_or_infer_config(config, compiler, None, as_path(workdir), progress)
    [chosen] = loaded.select([profile or BASELINE])
    with open_project(loaded, as_path(workdir), progress) as project:
        return why_in_project(project, chosen, fspath(file), name)


def advise(
    file: AnyPath | None = None,
    *,
    options: bool = False,
    builds: int = DEFAULT_BUILDS,
    profile: str | None = None,
    config: AnyPath | None = None,
    workdir: AnyPath | None = None,
    compiler: str | None = None,
    fresh: bool = False,
    debug_files: Paths = (),
    debug_dirs: Paths = (),
    progress: Progress = SILENT,
) -> Advice:
    """Ranks the ways to make a file smaller. With no file, it builds the project and measures them."""
    from trimtab.build.project import open_project
    from trimtab.report.files import save_advice
    from trimtab.workflows.advise import workflow

    check_at_least(0, builds=builds)
    if file is not None:
        if options or profile or config or compiler:
            raise InputError(
                "--options, --profile, --config and --compiler build a project, and a file was named.",
                "Leave the file out, and run it in the project's folder.",
            )
        return workflow.advise_on_file(fspath(file), listed(debug_files), listed(debug_dirs))
    loaded = read_or_infer_config(config, compiler, None, as_path(workdir), progress)
    [chosen] = loaded.select([profile or BASELINE])
    with open_project(loaded, as_path(workdir), progress, fresh=fresh) as project:
        save_advice(advice := workflow.advise_on_project(project, chosen, options=options, builds=builds))
    return advice
