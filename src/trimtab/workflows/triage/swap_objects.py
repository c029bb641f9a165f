"""Turns a profile's build into one that leaves some things out, without compiling anything."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from trimtab.base.errors import BuildError
from trimtab.base.store.files import fresh_copy
from trimtab.build.folder import Build
from trimtab.measure.tests.suite import Suite
from trimtab.toolchain.bolt import sampled_functions


class Swapper(Protocol):
    items: list[str]

    def leave_out(self, items: Collection[str]) -> bool:
        """Returns False if the result can't be made."""


class ObjectSwapper:
    """Links again with some objects taken from a build that has none of the profile's flags."""

    def __init__(self, suite: Suite, plain: Build, targets: Collection[str]) -> None:
        """With no `targets`, it links all that the tests need."""
        build = self._build = suite.built.build
        self._targets = sorted(targets) or suite.made.targets
        self._log = build.new_log("bisect")
        self._kept = suite.project.workdir.scratch("objects")
        self._reached = build.graph.closure(targets or build.graph.targets)
        theirs = {
            (each.target, each.source): each.path
            for each in build.builder.object_files(plain.path, plain.graph)
        }
        scoped = {
            (name, build.graph.file_name(file))
            for name in self._reached.intersection(build.scope.inside)
            for file in build.graph.targets[name].sources
            if file not in build.scope.excluded
        }
        plain_objects = {
            each: theirs[each.target, each.source]
            for each in build.builder.object_files(build.path, build.graph)
            if (each.target, each.source) in scoped
            and theirs.get((each.target, each.source), Path()).is_file()
        }
        self._plain = {each: path for each, path in plain_objects.items() if each.path.exists()}
        self._out: set[str] = set()
        self.items = sorted({each.source for each in self._plain})

    def leave_out(self, items: Collection[str]) -> bool:
        build, owners = self._build, set()
        build.hold({})
        for number, (ours, plain) in enumerate(self._plain.items()):
            if (ours.source in items) == (ours.source in self._out):
                continue
            kept = self._kept / str(number)
            if not kept.exists():
                shutil.copy2(ours.path, kept)
            fresh_copy(plain if ours.source in items else kept, ours.path)
            # With another time, Ninja would distrust its list of headers, and compile the file again.
            os.utime(ours.path, ns=(kept.stat().st_atime_ns, kept.stat().st_mtime_ns))
            owners.add(ours.target)
        self._out = set(items)
        for target in (build.graph.targets[name] for name in self._reached):
            takes_objects = any(build.graph.targets[name].kind == "objects" for name in target.links & owners)
            if target.output and (target.name in owners or takes_objects):
                target.output.resolve().unlink(missing_ok=True)
        build.builder.compile(build.path, self._targets, self._log, keep_going=True)
        return True  # a test whose program did not link will fail


class FunctionSwapper:
    """Runs BOLT again on the same samples, with some functions left where they were."""

    def __init__(self, suite: Suite) -> None:
        self._built = suite.built
        self._folder = suite.built.build.folder / "bolt"
        self._outputs = suite.project.workdir.scratch("bolted")
        self._log = suite.built.build.new_log("bisect")
        samples = [self._folder / "samples" / file.name for file in suite.built.result.bolt]
        self.items = sorted({name for path in samples for name in sampled_functions(path)})

    def leave_out(self, items: Collection[str]) -> bool:
        built, build = self._built, self._built.build
        assert built.bolt
        for file in built.result.bolt:
            linked, samples = (self._folder / kind / file.name for kind in ("in", "samples"))
            skip = [*built.profile.bolt_exclude, *file.skipped, *sorted(items)]
            try:
                built.bolt.optimise(
                    linked, self._outputs / file.name, samples, built.recipe.bolt, self._log, skip
                )
            except BuildError:
                return False
        build.hold(
            built.shipped | {build.path / file.name: self._outputs / file.name for file in built.result.bolt}
        )
        return True


@contextmanager
def put_back_after(suite: Suite, swapper: Swapper) -> Iterator[None]:
    journal = suite.project.journal(suite.built.build)
    with journal.tampering(), suite.built.running(suite.built.shipped):
        yield
        if isinstance(swapper, ObjectSwapper):
            swapper.leave_out(())
    if suite.build_error:  # a program that linked meanwhile may have left a list of its tests behind
        journal.forget()
    suite.start_runner({})
