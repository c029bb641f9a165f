from pathlib import Path

from trimtab.base.config.load import Config
from trimtab.cli import options, outputs
from trimtab.report.progress import TerminalProgress
from trimtab.workflows import configuration


def evaluate(
    *,
    profiles: options.Profiles = None,
    config: options.ConfigFile = None,
    workdir: options.Workdir = None,
    compiler: options.Compiler = None,
    use_training: options.UseTraining = None,
    fresh: options.Fresh = False,
    json: options.Json = None,
    markdown: options.Markdown = None,
    html: options.Html = None,
) -> None:
    loaded = configuration.read_or_infer_config(config, compiler, use_training, workdir, TerminalProgress())
    run_evaluation(loaded, profiles, workdir, fresh=fresh, json=json, markdown=markdown, html=html)


def run_evaluation(
    config: Config,
    profiles: str | None,
    workdir: Path | None,
    *,
    fresh: bool,
    json: str | None,
    markdown: str | None,
    html: str | None,
) -> None:
    from trimtab.build.project import open_project
    from trimtab.report.files import save_report
    from trimtab.report.markdown import markdown_path
    from trimtab.workflows.evaluate import workflow
    from trimtab.workflows.evaluate.plan import plan_of

    chosen = config.select(config.default_profiles if profiles is None else options.split_names(profiles))
    outputs.check_outputs(json, markdown, html)
    progress = TerminalProgress()
    progress.plan(plan_of(config, chosen))
    with open_project(config, workdir, progress, fresh=fresh) as project:
        if profiles is None and (
            left_out := [name for name in config.own_profiles if name not in config.default_profiles]
        ):
            project.progress.warn(
                f"Left out: {', '.join(left_out)}. Name profiles with --profiles, or under [evaluate]."
            )
        evaluation = workflow.evaluate(project, chosen)
        save_report(evaluation)
    outputs.write_json(json, evaluation)
    outputs.write_output(markdown, markdown_path(evaluation).read_bytes())
    outputs.write_output(html, Path(evaluation.report).read_bytes())
    options.terminal(json, markdown, html).evaluation(evaluation, has_config=not config.inferred)
