"""The parts that a revision is measured in. Each has a record of its own, and fails on its own."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from trimtab.base.config.budgets import matches
from trimtab.base.config.footprint import CellPlan, plan_cells
from trimtab.base.config.load import Config
from trimtab.base.config.profiles import beyond_presets
from trimtab.base.errors import InputError
from trimtab.base.model.builds import NO_TRAINING
from trimtab.base.model.profile import Profile
from trimtab.base.model.workload import ONLY_SUCCESS, Benchmark, Script
from trimtab.base.store.files import digest
from trimtab.build.build import lacks_training
from trimtab.workflows.footprint.cell import cell_folder

FILES, MAIN = "files", "main"


@dataclass(frozen=True)
class Part:
    """With no `subject`, it is the sizes of a profile's artifacts, or with no profile either, of FILES."""

    name: str
    plan: str
    profile: str | None = None
    subject: CellPlan | Benchmark | Script | None = None

    @property
    def folder(self) -> str:
        """Parts with the same one share their builds."""
        return cell_folder(self.subject) if isinstance(self.subject, CellPlan) else MAIN

    def may_hold(self, pattern: str) -> bool:
        """Whether one of its metrics could match. Their names are known only once it is measured."""
        prefix = "file" if self.name == FILES else self.name
        return matches(prefix, pattern) or matches(
            prefix, "/".join(pattern.split("/")[: prefix.count("/") + 1])
        )


def plan_parts(config: Config, profiles: Sequence[str] = (), *, times: bool = True) -> list[Part]:
    table, project = config.history, config.project

    def part(
        name: str, profile: str | None, subject: CellPlan | Benchmark | Script | None, *more: object
    ) -> Part:
        chosen = config.profiles[profile] if profile else None
        if chosen and lacks_training(config, chosen):
            raise InputError(f"History can't record '{profile}'.", NO_TRAINING)
        build = (
            chosen and _as_stored(chosen),
            project.configure,
            project.targets,
            project.scope,
            project.artifacts,
            project.strip,
        )
        asked = msgspec.json.encode(
            [_subject_as_stored(subject), more, chosen and build],
            enc_hook=lambda path: os.path.relpath(path, config.folder),
        )
        return Part(name, digest(asked)[:16], profile, subject)

    parts = [part(FILES, None, None, table.files)] if table.files else []
    parts += [part(f"metric/{each.name}", None, each) for each in config.scripts if not each.needs_build]
    for profile in (each.name for each in config.select(profiles or table.profiles)):
        # An older record may lack these, and is taken again only where a budget needs them.
        budgets = [each for each in config.budgets if each.profile in (None, profile)]
        measures = tuple(sorted({each.measure for each in budgets} - {"file"}))
        parts.append(part(f"size/{profile}", profile, None, *measures))
        parts += [
            part(f"metric/{profile}/{each.name}", profile, each)
            for each in config.scripts
            if each.needs_build
        ]
        if times and table.benchmarks:
            parts += [part(f"time/{profile}/{each.name}", profile, each) for each in config.benchmarks]
    for cell in plan_cells(config) if config.footprint and table.footprint else ():
        asked = [config.footprint.get(key) for key in ("app", "baseline", "provided")]
        parts.append(part(f"footprint/{cell.profile}/{cell.variant}", cell.profile, cell, asked))
    return parts


def _subject_as_stored(subject: CellPlan | Benchmark | Script | None) -> object:
    """Format 1 has no `server` or `exit_codes`, so they stand in the digest only where they are set."""
    if not isinstance(subject, Benchmark | Script):
        return subject
    unset = [("server", None), ("exit_codes", ONLY_SUCCESS)]
    return vars(subject) | {"workload": dict(e for e in vars(subject.workload).items() if e not in unset)}


def _as_stored(profile: Profile) -> dict[str, object]:
    """Stores hold a digest of this, so its keys and their order must stay as format 1 has them."""
    is_small, knobs = beyond_presets(profile)
    head = {"lto": profile.knobs.get("lto"), "small": is_small, "pgo": profile.pgo, "bolt": profile.bolt}
    names = "asserts defines cflags ldflags configure training exclude bolt_exclude sanitizer expectations"
    rest = {name: getattr(profile, name) for name in names.split()}
    return {"name": profile.name, **head, **rest, **({"knobs": sorted(knobs.items())} if knobs else {})}
