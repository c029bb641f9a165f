"""Finds objects that a new build need not compile: those that another made with the same command."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from trimtab.base.process.compiler_wrapper import object_stamp
from trimtab.base.store.files import empty_folder
from trimtab.build.folder import Build, BuildFolder
from trimtab.build.journal import BuildInputs, BuildState, Journal
from trimtab.systems.builder import Builder, EarlierObjects, ReusableObject
from trimtab.systems.launcher import install_launcher, launcher_of
from trimtab.systems.wrapped.wrappers import CompilerWrappers

_EARLIER = "earlier"


@dataclass(frozen=True)
class Donor:
    place: BuildFolder
    state: BuildState
    inputs: BuildInputs


def donors(journal: Journal, compile_key: str) -> Iterator[Donor]:
    """The finished builds with the same compile flags, none of whose inputs has changed."""
    own = journal.place.folder
    for folder in sorted(own.parent.glob("*"), key=lambda each: (each != own, each)):
        other = replace(journal, place=BuildFolder(folder))
        state = other.state() if folder.is_dir() else None
        if state and state.fingerprint and state.compile_key == compile_key and (found := other.load()):
            is_known = found[1].source is None  # otherwise nothing says what each object was made from
            if is_known and not journal.checker.changes(found[1]):
                yield Donor(other.place, *found)


def take_objects(donor: Donor, place: BuildFolder, builder: Builder) -> tuple[EarlierObjects, BuildInputs]:
    """Also gives the inputs that come with them. A folder's own earlier build is moved out of the way."""
    made_in = lies_in = donor.place.path
    if donor.place == place:
        lies_in = empty_folder(earlier_build(place)) / made_in.name
        made_in.rename(lies_in)
        if (wrappers := CompilerWrappers(made_in).home).exists():
            wrappers.rename(CompilerWrappers(lies_in).home)

    objects, by_output = _reusable(donor.inputs, builder, made_in, lies_in, place.path)
    inputs = msgspec.structs.replace(donor.inputs, by_output=by_output, with_side_files=set())
    return EarlierObjects(lies_in, objects), inputs


def offer_outside_objects(baseline: Journal, journal: Journal, build: Build) -> None:
    """Tests outside the scope compile as in the baseline, and are most of a large project's build."""
    donor = baseline.place.path
    if not (donor != build.path and launcher_of(build.path).exists()):
        return
    states, theirs, ours = (baseline.state(), journal.state()), baseline.inputs(), journal.inputs()
    same_compilers = states[0] and states[1] and states[0].compilers == states[1].compilers
    if not (same_compilers and theirs and ours) or theirs.source:  # opening the project checked its inputs
        return
    objects, by_output = _reusable(theirs, build.builder, donor, donor, build.path)
    touched = {*build.scope.inside, *build.scope.includers}
    outside = (
        each for each in build.builder.object_files(build.path, build.graph) if each.target not in touched
    )
    offered = {path: objects[path] for each in outside if (path := str(each.path)) in objects}
    if not (offered := {path: each for path, each in offered.items() if not os.path.exists(path)}):
        return
    ours.by_output |= {path: by_output[path] for path in offered}
    ours.contents, ours.kinds = theirs.contents | ours.contents, theirs.kinds | ours.kinds
    ours.asked |= theirs.asked
    journal.save_inputs(ours)
    install_launcher(build.path, EarlierObjects(donor, offered))


def _reusable(
    inputs: BuildInputs, builder: Builder, made_in: Path, lies_in: Path, build: Path
) -> tuple[dict[str, ReusableObject], dict[str, set[str]]]:
    """The objects, and what each output was made from, by their paths in `build`."""

    def moved(text: str, to: Path = build) -> str:
        return text.replace(str(made_in), str(to))

    objects = {}
    for output, words in builder.compile_commands(lies_in).items():
        read, file = inputs.by_output.get(output), moved(output, lies_in)
        if read and output not in inputs.with_side_files and os.path.isfile(file):
            # A path in a macro is compiled in, so it stays, and the commands then differ.
            expected = [each if each.startswith("-D") else moved(each) for each in words]
            own = [each for each in sorted(read) if each.startswith(f"{made_in}/")]
            pairs = [(moved(each), moved(each, lies_in)) for each in own]
            objects[moved(output)] = ReusableObject(file, object_stamp(file), expected, pairs)
    return objects, {moved(output): set(map(moved, read)) for output, read in inputs.by_output.items()}


def earlier_build(place: BuildFolder) -> Path:
    return place.folder / _EARLIER
