"""The row of a build command in the registry."""

from trimtab.systems.command.builder import CommandBuilder
from trimtab.systems.command.writer import CommandWriter
from trimtab.systems.system import BuildSystem

COMMAND = BuildSystem(CommandBuilder, CommandWriter, claims=lambda config: bool(config.project.build))
