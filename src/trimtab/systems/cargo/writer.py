"""A Cargo profile. What a manifest can't say, such as PGO, goes in optimize.sh."""

import tomllib
from pathlib import Path

from trimtab.base.config.documents import toml_text
from trimtab.base.config.load import Config
from trimtab.base.model.graph import BuildGraph
from trimtab.base.model.profile import Profile
from trimtab.systems.adoption.own_options import OwnOption
from trimtab.systems.adoption.patch import Patch, Unsafe, inserted
from trimtab.systems.adoption.script import ScriptWriter
from trimtab.systems.cargo.flags import chosen_profile, option_value, split_flags, without_options
from trimtab.systems.cargo.profiles import optimised_profiles
from trimtab.systems.cargo.wrapping import wrapper_hazards

PROFDATA_NOTE = "PGO needs the `llvm-profdata` of rustc's own LLVM: `rustup component add llvm-tools`."


class CargoWriter(ScriptWriter):
    template = "cargo.sh"
    offers_only_adopted = True

    @staticmethod
    def own_options(config: Config, graph: BuildGraph) -> list[OwnOption]:
        return list(optimised_profiles(config.source, config.project.configure))

    @property
    def _base(self) -> str:
        return chosen_profile(self.project.config.project.configure)

    def _split(self, profile: Profile) -> tuple[dict[str, str], list[str]]:
        flags = self.project.recipe(profile).flags
        return split_flags([*flags.compile, *flags.link])

    def _is_scripted(self, profile: Profile) -> bool:
        return profile.trains or bool(
            self._split(profile)[1] or self.project.recipe(profile).flags.program_link
        )

    def needs_script(self) -> bool:
        return any(map(self._is_scripted, self.project.adopted))

    def write(self, patch: Patch) -> None:
        patch.hazards += wrapper_hazards(self.project.config.source) if self.needs_script() else []
        super().write(patch)
        patch.edit("Cargo.toml", self._add_profiles)

    def _add_profiles(self, text: str) -> str:
        for profile in self.project.adopted:
            name = cargo_name(profile)
            settings = {"inherits": self._base} | {
                key: _value(each) for key, each in self._split(profile)[0].items()
            }
            if name in _profiles(text):
                continue  # whether it is as it was written or has been edited, it stays; the check judges it
            lines = (
                [f"# Build it with: sh {self.script} {profile.name}"] if self._is_scripted(profile) else []
            )
            lines.append(toml_text({"profile": {name: settings}}))
            text = inserted(text, "\n".join([*lines, ""]))
            _profiles(text)
        return text

    def _options(self, profile: Profile | None) -> list[str]:
        """The project's own, but for its choice of a profile and a folder."""
        given = [*self.project.config.project.configure, *(profile.configure if profile else ())]
        options = [
            each for each in without_options(given, "--profile", "--target-dir") if each != "--release"
        ]
        programs = [self.project.graph.targets[name] for name in self.project.goals]
        if all(each.kind == "executable" and each.output for each in programs):
            for each in programs:
                options += [
                    "--example" if "examples" in Path(each.output or "").parts[-2:-1] else "--bin",
                    each.name,
                ]
        return options

    def values(self) -> dict[str, object]:
        profiles = [each for each in self.project.adopted if self._is_scripted(each)]
        rest = {each.name: self._split(each)[1] for each in profiles}
        return {"options": self._options(None), "profiles": profiles, "rustflags": rest}

    def placeholders(self) -> dict[str, str]:
        target = option_value(self.project.config.project.configure, "--target")
        folder = f"/{target}" if target else ""
        return super().placeholders() | {
            f"{{build}}{folder}/{self._base}": f'"$build{folder}/$cargo_profile"'
        }

    def build_commands(self, profile: Profile) -> list[list[str]]:
        if self._is_scripted(profile):
            return super().build_commands(profile)
        return [["cargo", "build", "--profile", cargo_name(profile), *self._options(profile)]]

    def environment(self, jobs: int) -> dict[str, str]:
        """Folders that the user shares between checkouts could hold another's files."""
        return dict.fromkeys(["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"], "target")

    def product(self, profile: Profile, source: Path, file: str) -> Path:
        return source / "target" / file.replace(f"{self._base}/", f"{cargo_name(profile)}/", 1)

    def notes(self) -> list[str]:
        notes = ["Each is a Cargo profile, so its files land in `target/release-PROFILE/`."]
        return [*notes, *([PROFDATA_NOTE] if any(each.pgo for each in self.project.adopted) else [])]


def cargo_name(profile: Profile) -> str:
    return f"release-{profile.name.replace('+', '_')}"


def _value(text: str) -> str | int | bool:
    return int(text) if text.isdigit() else {"true": True, "false": False}.get(text, text)


def _profiles(text: str) -> dict[str, object]:
    try:
        found = tomllib.loads(text.removeprefix("\ufeff")).get("profile", {})
    except tomllib.TOMLDecodeError:
        raise Unsafe("its profiles are an inline table, to which none can be added") from None
    return dict(found)
