"""The profiles of a workspace's own that turn LTO on, or optimise for size."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from trimtab.base.config.documents import toml_text
from trimtab.systems.adoption.own_options import OwnOption, Purpose
from trimtab.systems.cargo.flags import chosen_profile
from trimtab.systems.cargo.metadata import read_metadata

_Table = Mapping[str, object]
_TURNS_ON: dict[Purpose, tuple[str, tuple[object, ...]]] = {
    "lto": ("lto", (True, "fat", "thin")),
    "size": ("opt-level", ("s", "z")),
}
_NOT_FOR_RELEASES = ("dev", "test", "bench")


def optimised_profiles(source: Path, options: Sequence[str]) -> Iterator[OwnOption]:
    """Each is evaluated as settings of the baseline's profile, so that its files keep their paths."""
    manifest = Path(read_metadata(source).workspace_root, "Cargo.toml")
    tables = tomllib.loads(manifest.read_text(encoding="utf-8-sig")).get("profile", {})
    base = chosen_profile(options)
    baseline = _settings(tables, base)
    for name in tables:
        own = _settings(tables, name) if name not in _NOT_FOR_RELEASES else {}
        changes = (toml_text({key: value}) for key, value in own.items() if value != baseline.get(key))
        words = tuple(word for each in changes for word in ("--config", f"profile.{base}.{each}"))
        for purpose, (key, values) in _TURNS_ON.items():
            if own.get(key) in values and baseline.get(key) not in values:
                yield OwnOption(f"[profile.{name}]", purpose, {"own": words}, can_be_built_on=False)


def _settings(tables: Mapping[str, _Table], name: str) -> dict[str, object]:
    """With those that it inherits, and without those for single packages."""
    table = tables.get(name, {})
    others = {key: each for key, each in tables.items() if key != name}
    inherited = _settings(others, str(table["inherits"])) if "inherits" in table else {}
    return inherited | {
        key: each for key, each in table.items() if key != "inherits" and not isinstance(each, dict)
    }
