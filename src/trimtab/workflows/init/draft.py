"""A survey as the text of a short trimtab.toml."""

import re
import shlex
from collections.abc import Iterator, Sequence

from trimtab.base.config.documents import toml_text
from trimtab.base.errors import some_of
from trimtab.base.model.survey import LikelyBenchmark, Survey
from trimtab.systems.registry import SYSTEMS

_CANDIDATES_SHOWN = 3


def draft(survey: Survey) -> str:
    tables = (_project(survey), _wheel(survey), _tests(survey), _workloads(survey))
    return "\n\n".join(text for lines in tables if (text := "\n".join(lines))) + "\n"


def _project(survey: Survey) -> Iterator[str]:
    yield "[project]"
    yield toml_text({"name": survey.project, "system": survey.system})
    if survey.source != ".":
        yield toml_text({"source": survey.source})
    if survey.compiler:
        yield toml_text({"compiler": survey.compiler})
    elif not (SYSTEMS[survey.system].builder.compiles_rust or survey.compiles_rust):
        yield '# compiler = "clang"  # by default, the one that the build picks'
    yield "# The options of your own release. They define the baseline."
    example = _example("configure", [SYSTEMS[survey.system].option_example])
    yield toml_text({"configure": survey.configure}) if survey.configure else example
    if survey.targets or survey.scope:
        yield "# Profiles touch these, and what they link."
        yield toml_text({"targets": survey.targets} if survey.targets else {"scope": survey.scope})
    if survey.artifacts:
        others = f" Left out: {some_of(survey.left_out)}." if survey.left_out else ""
        yield _comment(f"What ships, and so is weighed.{others}")
        yield toml_text({"artifacts": survey.artifacts})


def _wheel(survey: Survey) -> Iterator[str]:
    if survey.requires:
        yield from ("[wheel]", "# What its tests need.", toml_text({"requires": survey.requires}))


def _tests(survey: Survey) -> Iterator[str]:
    """The runner is left to its default, so that a suite which turns out to be empty is no error."""
    if not survey.runner:
        yield from ("# No tests were found. To run some:", "# [tests]", '# runner = "command"')
        yield '# run = "./run-tests.sh {build}"'
        return
    count = f"its {survey.tests} test(s)" if survey.tests else "its tests"
    yield from ("[tests]", f"# Each profile must pass {count}, which {survey.runner} runs.")
    yield '# exclude = "slow"  # a pattern of names to leave out'


def _workloads(survey: Survey) -> Iterator[str]:
    program = survey.programs[0] if survey.programs else "{build}/your-program"
    typical, other = SYSTEMS[survey.system].input_examples
    yield from (
        "# PGO and BOLT learn from typical runs. {build} is each profile's build folder.",
        "# [[train]]",
    )
    yield from (_example("run", _command([program, typical])), "")
    yield "# Verdicts on speed rest on runs with other input, ideally of 0.1 to 1 s."
    for each in survey.benchmarks[:_CANDIDATES_SHOWN] or [LikelyBenchmark("held-out", (program, other))]:
        yield from ("# [[benchmark]]", _example("name", each.name), _example("run", _command(each.run)))
        if each.format:
            yield _example("format", each.format)


def _command(words: Sequence[str]) -> str:
    return " ".join(each if re.fullmatch(r"[\w{}/.,:=+@%-]+", each) else shlex.quote(each) for each in words)


def _example(key: str, value: object) -> str:
    return f"# {toml_text({key: value})}"


def _comment(text: str) -> str:
    return "# " + re.sub(r"[\x00-\x1f\x7f]", " ", text)
