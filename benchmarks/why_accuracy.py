"""Is `why` right? The linker is the oracle, on each example that is named.

Each is linked with section GC. Targets: nothing that it kept is called unreachable where relocations are
kept, and at most 1% of the bytes where they aren't. Then functions that retain much are emptied, one at a
time, in copies of the objects. Target: retained size within 10% of what the link then loses.
Exits 1 on a miss. First: python examples/prepare.py
"""

import argparse
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from trimtab import api
from trimtab.base.config.load import load_config
from trimtab.base.model.progress import Progress
from trimtab.binary.graph.names import NodeNames
from trimtab.binary.graph.reading import graph_of, open_image
from trimtab.build.build import build_or_raise
from trimtab.build.project import open_project
from trimtab.build.relink import Relinker
from trimtab.toolchain.loaded_size import loaded_size

REMOVALS = 8


def unreachable_share(path):
    with open_image(str(path)) as opened:
        graph = graph_of(*opened)
        return graph.weight[graph.unreachable].sum() / graph.weight.sum()


def candidates(path, relinker):
    """Global functions, spread over the ranks by retained size, that retain at least 2 KiB."""
    listing = relinker.call(["nm", "--extern-only", "--defined-only", path])
    known = {words[2] for words in map(str.split, listing.splitlines()) if words[1:2] == ["T"]}
    with open_image(str(path)) as opened:
        names = NodeNames(graph := graph_of(*opened))
        retained = graph.dominators.sums(graph.weight)[names.nodes]
    order = (each for each in np.argsort(-retained) if retained[each] >= 2048)
    found = [names.raw[each] for each in order if names.raw[each] in known - {"main", "_start"}]
    return found[:: max(1, len(found) // REMOVALS)][:REMOVALS]


def without(name, relinker, folder):
    """Links an empty function of that name first, so that the real one is dropped with all that it kept."""
    stub = folder / "stub.s"
    stub.write_text(f".globl {name}\n{name}: ret\n.section .note.GNU-stack\n")
    relinker.call(["cc", "-c", stub, "-o", stub.with_suffix(".o")])
    relinker.words.insert(1, str(stub.with_suffix(".o")))
    try:
        return relinker.link(folder / "without", ["-Wl,-z,muldefs"])
    finally:
        del relinker.words[1]


def check(example, compiler, folder):
    config = load_config(example / "trimtab.toml").with_compiler(compiler)
    profile = replace(config.profiles["release"], name="collected").with_knobs({"gc_sections": True})
    with open_project(config, None, Progress()) as project:
        built = build_or_raise(project, profile)
        target = max(
            built.shipped_targets, key=lambda each: built.build.graph.targets[each].kind == "executable"
        )
        relinker = Relinker(built.build, target, project.toolchain, folder / "link", folder / "log")
        plain, kept = relinker.link(folder / "plain"), relinker.link(folder / "kept", ["-Wl,--emit-relocs"])
        shares, errors = [*map(unreachable_share, (kept, plain))], []
        for name in candidates(plain, relinker):
            gone = loaded_size(plain).loaded - loaded_size(without(name, relinker, folder)).loaded
            errors.append([api.why(each, name).retained_bytes / gone - 1 for each in (kept, plain)])
            print(
                f"  {name[:60]}: {gone:,} bytes; off by {errors[-1][0]:+.1%}, inferred {errors[-1][1]:+.1%}"
            )
    worst = np.abs(errors).max(axis=0)
    print(
        f"{config.name}: unreachable {shares[0]:.2%}, inferred {shares[1]:.2%}; retained size of "
        f"{len(errors)} functions at worst {worst[0]:.1%} off, inferred {worst[1]:.1%}"
    )
    return shares[0] > 0 or shares[1] > 0.01 or worst.max() > 0.1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", nargs="+", type=Path, help="folders such as examples/cmark")
    parser.add_argument("--compiler", default=shutil.which("clang-19") and "clang-19")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        misses = [check(each, options.compiler, Path(folder)) for each in options.examples]
    sys.exit(any(misses))


if __name__ == "__main__":
    main()
