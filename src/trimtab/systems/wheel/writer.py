"""optimize.sh, which builds the wheel."""

import os
import shlex
import sys
import zipfile
from pathlib import Path

from trimtab.base.model.profile import Profile
from trimtab.systems.adoption.script import SCRIPT, WHOLE_BUILD, ScriptWriter
from trimtab.systems.wheel.builder import fixed_build_folder


class WheelWriter(ScriptWriter):
    template = "wheel.sh"

    def values(self) -> dict[str, object]:
        config = self.project.config
        return {"options": [*fixed_build_folder(config.source), *config.project.configure]}

    def placeholders(self) -> dict[str, str]:
        return super().placeholders() | dict.fromkeys(["{build}/bin/python", "{build}/bin/python3"], "python")

    def _bolted(self, file: str) -> str:
        """A module's name holds the Python's version, which differs from wheel to wheel."""
        folder, name = os.path.split(_in_wheel(file))
        return f'"$build"/{shlex.quote(os.path.join(folder, name.partition(".")[0]))}.*so'

    def environment(self, jobs: int) -> dict[str, str]:
        config = self.project.config
        name = config.wheel.python or sys.executable
        return {"PYTHON": str(config.folder / name) if "/" in name else name}

    def product(self, profile: Profile, source: Path, file: str) -> Path:
        unpacked = source / ".optimize" / "unpacked"
        for wheel in sorted(source.glob("dist/*.whl"), key=os.path.getmtime)[-1:]:
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(unpacked)
        return next(unpacked.glob(f"*.data/*/{_in_wheel(file)}"), unpacked / _in_wheel(file))

    def notes(self) -> list[str]:
        name = self.project.adopted[-1].name
        repair = f"rm -rf /tmp/optimized && sh {SCRIPT} {name} /tmp/optimized"
        repair += " && auditwheel repair -w {dest_dir} /tmp/optimized/*.whl"
        return [
            "The wheel lands in `dist/`, or in the script's second argument. `PYTHON` picks the Python.",
            WHOLE_BUILD,
            f"To make `{name}` the default of the Linux wheels that cibuildwheel releases, add this to "
            "`pyproject.toml`. It builds and trains once for each Python. The image needs the tools.\n\n"
            f'```toml\n[tool.cibuildwheel.linux]\nrepair-wheel-command = "{repair}"\n```',
        ]


def _in_wheel(file: str) -> str:
    return file.partition("site-packages/")[2] or file
