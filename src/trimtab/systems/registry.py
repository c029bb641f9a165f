"""Every build system, and which one a project has. Nothing else outside their folders names one."""

from pathlib import Path

from trimtab.base.config.checks import check_patterns
from trimtab.base.config.load import Config
from trimtab.base.errors import InputError, did_you_mean
from trimtab.systems.cargo.system import CARGO
from trimtab.systems.cmake.system import CMAKE
from trimtab.systems.command.system import COMMAND
from trimtab.systems.make.system import MAKE
from trimtab.systems.meson.system import MESON
from trimtab.systems.system import BuildSystem
from trimtab.systems.wheel.system import WHEEL

# In order of precedence: a Makefile beside another system's file is most often a list of shortcuts.
SYSTEMS = {each.name: each for each in (COMMAND, CMAKE, MESON, CARGO, WHEEL, MAKE)}
OWN_RUNNERS = {each.builder.default_runner: each.runner for each in SYSTEMS.values() if each.runner}
RUNNERS = (*OWN_RUNNERS, "pytest", "command", "none")


def check_names(config: Config) -> None:
    """The config layer knows no system, so it leaves these keys to be checked here."""
    system, runner = config.project.system, config.tests.runner
    for key, value, known in (("project.system", system, SYSTEMS), ("tests.runner", runner, RUNNERS)):
        if value is not None and value not in known:
            raise InputError(f"'{key}' can't be '{value}'.", did_you_mean(value, known))
    if system == COMMAND.name and not config.project.build:
        raise InputError("[project] names no command to build with.", 'Add one: build = "./build.sh"')
    if config.project.build and system not in (None, COMMAND.name):
        raise InputError(f"'build' under [project] is not for {system} projects.", 'Set system = "command".')
    if runner and not (runner in OWN_RUNNERS and OWN_RUNNERS[runner].has_own_patterns):
        check_patterns("pattern", filter(None, (config.tests.include, config.tests.exclude)))


def system_of(config: Config) -> BuildSystem:
    named, source = SYSTEMS.get(config.project.system or ""), config.source
    if claiming := [each for each in SYSTEMS.values() if each.claims(config)]:
        return claiming[0]
    found = _marked(source)
    if fitting := [each for each in found if each == named] if named else systems_in(source):
        return fitting[0]
    marks = named.marks[:2] if named else [each.marks[0] for each in SYSTEMS.values() if each.marks]
    raise InputError(
        f"There is no {' or '.join(marks)} in {source}.",
        f'It looks like a {found[0].name} project: set system = "{found[0].name}".'
        if found
        else "Set 'source' under [project] to the folder that holds it, or give a 'build' command.",
    )


def systems_in(folder: Path) -> list[BuildSystem]:
    """The likeliest first."""
    confirmed = [each for each in _marked(folder) if each.confirms(folder)]
    return sorted(confirmed, key=lambda each: each.is_helper(folder))


def _marked(folder: Path) -> list[BuildSystem]:
    return [each for each in SYSTEMS.values() if any((folder / mark).is_file() for mark in each.marks)]
