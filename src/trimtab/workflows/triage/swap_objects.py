"""Turns a profile's build into one that leaves some things out, without compiling anything."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from trimtab.base.errors import BuildError
from trimtab.base.store.files import fresh_copy
from trimtab.build.tree import Tree
from trimtab.measure.tests.suite import Suite
from trimtab.toolchain.bolt import sampled_functions


class Swapper(Protocol):
    items: list[str]

    def leave_out(self, items: Collection[str]) -> bool:
        """Returns False if the result can't be made."""


class ObjectSwapper:
    """Links again with some objects taken from a build that has none of the profile's flags."""

    def __init__(self, suite: Suite, plain: Tree, targets: Collection[str]) -> None:
        """With no `targets`, it links all that the tests need."""
        tree = self._tree = suite.built.tree
        self._targets = sorted(targets) or list(suite.project.config.tests.targets)
        self._log = tree.new_log("bisect")
        self._kept = suite.project.workdir.scratch("objects")
        self._reached = tree.graph.closure(targets or tree.graph.targets)
        theirs = {
            (each.target, each.source): each.path
            for each in tree.builder.object_files(plain.build, plain.graph)
        }
        scoped = {
            (name, tree.graph.file_name(file))
            for name in self._reached.intersection(tree.scope.inside)
            for file in tree.graph.targets[name].sources
            if file not in tree.scope.excluded
        }
        plain_objects = {
            each: theirs[each.target, each.source]
            for each in tree.builder.object_files(tree.build, tree.graph)
            if (each.target, each.source) in scoped
            and theirs.get((each.target, each.source), Path()).is_file()
        }
        self._plain = {each: path for each, path in plain_objects.items() if each.path.exists()}
        self.uncompiled = [each for each in plain_objects if each not in self._plain]
        self._out: set[str] = set()
        self.items = sorted({each.source for each in self._plain})

    def leave_out(self, items: Collection[str]) -> bool:
        tree, owners = self._tree, set()
        tree.restore()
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
        for target in (tree.graph.targets[name] for name in self._reached):
            takes_objects = any(tree.graph.targets[name].kind == "objects" for name in target.links & owners)
            if target.output and (target.name in owners or takes_objects):
                target.output.resolve().unlink(missing_ok=True)
        tree.builder.compile(tree.build, self._targets, self._log, keep_going=True)
        return True  # a test whose program did not link will fail


class FunctionSwapper:
    """Runs BOLT again on the same samples, with some functions left where they were."""

    def __init__(self, suite: Suite) -> None:
        self._built = suite.built
        self._folder = suite.built.tree.folder / "bolt"
        self._outputs = suite.project.workdir.scratch("bolted")
        self._log = suite.built.tree.new_log("bisect")
        samples = [self._folder / "samples" / file.name for file in suite.built.result.bolt]
        self.items = sorted({name for path in samples for name in sampled_functions(path)})

    def leave_out(self, items: Collection[str]) -> bool:
        built, tree = self._built, self._built.tree
        assert built.bolt
        for file in built.result.bolt:
            linked, samples = (self._folder / kind / file.name for kind in ("in", "samples"))
            skip = [*built.profile.bolt_exclude, *file.skipped, *sorted(items)]
            try:
                built.bolt.optimise(linked, self._outputs / file.name, samples, self._log, skip)
            except BuildError:
                return False
            tree.substitute({tree.build / file.name: self._outputs / file.name})
        return True


@contextmanager
def put_back_after(suite: Suite, swapper: Swapper) -> Iterator[None]:
    with suite.built.tree.tampering():
        yield
        if isinstance(swapper, ObjectSwapper):
            swapper.leave_out(())
        suite.built.put_shipped_in_place()
    if suite.build_error:  # a program that linked meanwhile may have left a list of its tests behind
        suite.built.tree.stages.forget("build")
    suite.start_runner({})
