"""optimize.sh, around the project's own command."""

from pathlib import Path

from trimtab.base.config.commands import split_command
from trimtab.base.model.profile import Profile
from trimtab.systems.adoption.render import shell_word
from trimtab.systems.adoption.script import WHOLE_BUILD, ScriptWriter
from trimtab.systems.wrapped.writing import LATER_COMMANDS, archive_values


class CommandWriter(ScriptWriter):
    template = "command.sh"

    def values(self) -> dict[str, object]:
        table = self.project.config.project
        values = {"{build}": '"$build"', "{source}": '"$build"', "{jobs}": '"$(getconf _NPROCESSORS_ONLN)"'}
        words = [*split_command(table.build or ()), *table.configure]
        return {
            "command": " ".join(shell_word(each, values) for each in words),
            **archive_values(self.project),
        }

    def product(self, profile: Profile, source: Path, file: str) -> Path:
        return source / ".optimize" / "build" / file

    def notes(self) -> list[str]:
        in_copy = "It builds a fresh copy of the source, in `.optimize/build`."
        return [in_copy, WHOLE_BUILD, LATER_COMMANDS]
