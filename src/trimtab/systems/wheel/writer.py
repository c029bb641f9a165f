"""optimize.sh, which builds the wheel."""

import os
import shlex
import sys
import zipfile
from pathlib import Path

from trimtab.base.model.profile import Profile
from trimtab.systems.adoption.patch import Patch
from trimtab.systems.adoption.script import WHOLE_BUILD, ScriptWriter
from trimtab.systems.cargo.flags import split_flags
from trimtab.systems.cargo.wrapping import wrapper_hazards
from trimtab.systems.cargo.writer import PROFDATA_NOTE
from trimtab.systems.wheel.backends import declares_rust, package_folder, package_place, pip_options

_EVERY_CRATE = "The script puts wrappers around Cargo and rustc, so the profile reaches every crate."


class WheelWriter(ScriptWriter):
    template = "wheel.sh"

    def write(self, patch: Patch) -> None:
        patch.hazards += wrapper_hazards(self.project.config.source) if self._is_for_rust else []
        super().write(patch)

    @property
    def _is_for_rust(self) -> bool:
        return self.project.compiler.family == "rustc"

    def values(self) -> dict[str, object]:
        config = self.project.config
        options = pip_options(config, config.project.configure)
        rest = (
            self._rust_values() if self._is_for_rust else {"has_rust": declares_rust(package_folder(config))}
        )
        return {"options": options, "place": package_place(config)[1:], **rest}

    def _rust_values(self) -> dict[str, object]:
        settings, rustflags = {}, {}
        for profile in self.project.offered:
            flags = self.project.recipe(profile).flags
            own, rest = split_flags([*flags.compile, *flags.link])
            # It goes to rustc, to have the last word over maturin's own `strip`.
            strip = own.pop("strip", "symbols" if self.project.config.project.strip else None)
            rustflags[profile.name] = [*rest, *([f"-Cstrip={strip}"] if strip else [])]
            words = (f"{key.upper().replace('-', '_')}={value}" for key, value in own.items())
            settings[profile.name] = " ".join(words)
        return {"profiles": self.project.offered, "settings": settings, "rustflags": rustflags}

    def placeholders(self) -> dict[str, str]:
        return super().placeholders() | dict.fromkeys(["{build}/bin/python", "{build}/bin/python3"], "python")

    def _bolted(self, file: str) -> str:
        """A module's name holds the Python's version, which differs from wheel to wheel."""
        folder, name = os.path.split(_in_wheel(file))
        if not name.endswith(".so"):
            return f'"$build"/{shlex.quote(_in_wheel(file))}'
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
        moved = f"scripts/{file.removeprefix('bin/')}" if file.startswith("bin/") else f"*/{_in_wheel(file)}"
        return next(unpacked.glob(f"*.data/{moved}"), unpacked / _in_wheel(file))

    def notes(self) -> list[str]:
        name = self.project.adopted[-1].name
        repair = f"rm -rf /tmp/optimized && sh {self.script} {name} /tmp/optimized"
        repair += " && auditwheel repair -w {dest_dir} /tmp/optimized/*.whl"
        return [
            "The wheel lands in `dist/`, or in the script's second argument. `PYTHON` picks the Python.",
            _EVERY_CRATE if self._is_for_rust else WHOLE_BUILD,
            *(
                [PROFDATA_NOTE]
                if self._is_for_rust and any(each.pgo for each in self.project.adopted)
                else []
            ),
            f"To make `{name}` the default of the Linux wheels that cibuildwheel releases, add this to "
            "`pyproject.toml`. It builds and trains once for each Python. The image needs the tools. "
            "This was not tried under cibuildwheel itself.\n\n"
            f'```toml\n[tool.cibuildwheel.linux]\nrepair-wheel-command = "{repair}"\n```',
        ]


def _in_wheel(file: str) -> str:
    return file.partition("site-packages/")[2] or file
