"""Inspects a Cargo project, through its metadata."""

import re
import sys
from collections.abc import Iterator, Sequence

from trimtab.base.errors import InputError
from trimtab.base.model.graph import BuildGraph, TargetKind
from trimtab.systems.cargo.artifacts import Crate
from trimtab.systems.cargo.flags import output_folder
from trimtab.systems.cargo.metadata import Package, read_metadata
from trimtab.systems.inspection import Inspection
from trimtab.systems.products import Product, note_products
from trimtab.systems.switches import Switch

_FILES: dict[str, tuple[TargetKind, str]] = {
    "bin": ("executable", "{}"),
    "cdylib": ("shared", {"win32": "{}.dll", "darwin": "lib{}.dylib"}.get(sys.platform, "lib{}.so")),
    "staticlib": ("static", "{}.lib" if sys.platform == "win32" else "lib{}.a"),
}


def inspect_cargo(inspection: Inspection) -> None:
    survey, packages = inspection.survey, read_metadata(inspection.source).default_packages
    folder = output_folder(survey.configure)
    crates = {
        product: (package.name, crate)
        for package in packages
        for crate in package.targets
        if (product := _product(crate, folder))
    }
    if not crates:
        raise InputError(
            f"{survey.project} builds only Rust libraries, which become machine code in their users' builds.",
            "Add a program under examples/ that uses it, or run trimtab on a project that does.",
        )
    survey.project = packages[0].name if len(packages) == 1 else survey.project
    shipped = note_products(survey, list(crates))
    survey.targets = sorted({each.target for each in shipped})
    features = {
        feature if "/" in feature or len(packages) == 1 else f"{package}/{feature}"
        for package, crate in map(crates.__getitem__, shipped)
        for feature in crate.required_features
    }
    survey.configure += [f"--features={','.join(sorted(features))}"] if features else []
    survey.runner = "cargo"


def _product(crate: Crate, folder: str) -> Product | None:
    """Cargo names the files of tests and benches by a hash, so no workload could name them."""
    known = next((_FILES[each] for each in crate.crate_types if each in _FILES), None)
    if not known or crate.kind[0] in ("test", "bench", "custom-build"):
        return None
    (kind, pattern), is_example = known, crate.kind == ["example"]
    file = pattern.format(crate.name if kind == "executable" else crate.name.replace("-", "_"))
    return Product(crate.name, kind, f"{folder}/{'examples/' * is_example}{file}", installed=not is_example)


def cargo_switches(graph: BuildGraph, options: Sequence[str]) -> Iterator[Switch]:
    """A feature can only be added. To leave a default one out, it names the others."""
    packages = read_metadata(graph.source).default_packages
    asked = set(re.split(r"[\s,=]+", " ".join(options)))
    if "--all-features" in asked:
        return
    has_defaults = "--no-default-features" not in asked

    def named(package: Package, feature: str) -> str:
        return feature if len(packages) == 1 or "/" in feature else f"{package.name}/{feature}"

    defaults = [
        named(each, name) for each in packages for name in each.features.get("default", ()) if has_defaults
    ]
    defaults = [each.replace("dep:", "") for each in defaults]
    for name in (named(each, name) for each in packages for name in each.features if name != "default"):
        if name in defaults and name not in asked:
            others = ",".join(each for each in defaults if each != name)
            yield Switch(name, True, ("--no-default-features", *[f"--features={others}"] * bool(others)))
        elif name not in asked:
            yield Switch(name, False, (f"--features={name}",))
