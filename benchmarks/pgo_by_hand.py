"""Is trimtab's pgo build of an interpreter as fast as a careful recipe by hand? Builds Lua both ways.

Each recipe uses Lua's own makefile and -O2, the same training, and the compiler manual's flags. The builds
are then timed side by side on held-out work: as they were linked, and over many other link orders, since one
order can be lucky by more than the recipes differ. Target: over those, trimtab's is not slower than any.
Exits 1 on a miss.
First: python examples/prepare.py lua
"""

import argparse
import math
import os
import random
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from trimtab import api
from trimtab.base.stats.signed_rank import hodges_lehmann
from trimtab.systems.builder import LinkCommand
from trimtab.systems.wrapped.wrappers import CompilerWrappers
from trimtab.toolchain.compiler import find_compilers
from trimtab.toolchain.families import toolchain_for

LUA = Path(__file__).resolve().parents[1] / "examples/lua"
RECIPES = {
    "clang": {"PGO": "", "PGO and ThinLTO": "-flto=thin -fuse-ld=lld", "PGO and LTO": "-flto -fuse-ld=lld"},
    "gcc": {"PGO": "", "PGO and LTO": "-flto=auto"},
}


def by_hand(toolchain, lto, folder):
    """Gives its link command."""
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(LUA / "upstream", folder)
    tools, counts = toolchain.tools(), folder / "counts"

    def make(pgo):
        settings = {"CC": f"{toolchain.compiler.path} -std=gnu99", "AR": f"{tools['ar'].path} rc"}
        settings |= {
            "RANLIB": tools["ranlib"].path,
            "MYCFLAGS": f"{pgo} {lto}",
            "MYLDFLAGS": f"-O2 {pgo} {lto}",
        }
        command = [
            "make",
            "-B",
            f"-j{os.cpu_count()}",
            "linux",
            *(f"{key}={each}" for key, each in settings.items()),
        ]
        return subprocess.run(command, cwd=folder / "src", check=True, capture_output=True, text=True).stdout

    make(f"-fprofile-generate={counts}")
    subprocess.run([folder / "src/lua", "train.lua"], cwd=LUA, check=True, capture_output=True)
    if toolchain.compiler.family == "clang":
        subprocess.run([tools["counts"].path, "merge", counts, "-o", counts / "default.profdata"], check=True)
    [link] = [line for line in make(f"-fprofile-use={counts}").splitlines() if " -o lua " in line]
    return LinkCommand(tuple(shlex.split(link)), folder / "src")


def by_trimtab(family, profile, folder):
    text = (LUA / "trimtab.toml").read_text().replace('compiler = "clang"', f'compiler = "{family}"')
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "trimtab.toml").write_text(text.replace('"upstream"', f'"{LUA / "upstream"}"'))
    shutil.copy(LUA / "train.lua", folder)
    [built] = api.build(folder / "trimtab.toml", profiles=[profile]).profiles
    if built.status != "built":
        sys.exit(built.reason)
    link = [each for each in CompilerWrappers(Path(built.build)).records() if "lua.o" in each.arguments][-1]
    return LinkCommand((link.tool, *link.arguments), Path(link.cwd))


def layouts(link, folder, count):
    """Stripped programs: the one that `link` made, then `count` more in other orders."""
    shutil.rmtree(folder, ignore_errors=True)
    programs = [folder / f"{seed:03}" / "lua" for seed in range(count + 1)]
    programs[0].parent.mkdir(parents=True)
    shutil.copy(link.cwd / "lua", programs[0])
    members = subprocess.check_output(["ar", "t", "liblua.a"], cwd=link.cwd, text=True).split()
    for seed, program in enumerate(programs[1:]):
        program.parent.mkdir()
        order = random.Random(seed).sample(members, len(members))
        words = [each for word in link.arguments for each in (order if word == "liblua.a" else [word])]
        words[words.index("-o") + 1] = program
        subprocess.run(words, cwd=link.cwd, check=True, capture_output=True)
    subprocess.run(["strip", *programs], check=True)
    return programs


def compare(theirs, ours, rounds):
    commands = ([program, LUA / "held-out.lua"] for program in (theirs, ours))
    return api.compare(*commands, metric="cpu", max_rounds=rounds).comparisons[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--work", type=Path, default=LUA / ".trimtab/by-hand", help="where to build")
    parser.add_argument("--layouts", type=int, default=8, help="how many other link orders; 6 or more")
    parser.add_argument("--compilers", nargs="+", choices=RECIPES, default=RECIPES)
    parser.add_argument("--profile", default="pgo", help="another of examples/lua/trimtab.toml's")
    options = parser.parse_args()
    if options.layouts < 6:
        parser.error("--layouts must be 6 or more: fewer give no interval, and so could show no miss")
    missed = False
    for family in options.compilers:
        toolchain, work = toolchain_for(find_compilers(family)[0]), options.work.resolve() / family
        link = by_trimtab(family, options.profile, work / "trimtab")
        ours = layouts(link, work / "ours", options.layouts)
        for number, (name, lto) in enumerate(RECIPES[family].items()):
            link = by_hand(toolchain, lto, work / str(number))
            first, *others = zip(layouts(link, work / "theirs", options.layouts), ours, strict=True)
            one = compare(*first, rounds=80)
            many = hodges_lehmann([math.log(compare(*pair, rounds=20).ratio) for pair in others], 0.05)
            ratio, low, high = map(math.exp, (many.estimate, many.low, many.high))
            missed |= low > 1
            print(
                f"{toolchain.compiler.title}, trimtab's time over that of {name} by hand: "
                f"{ratio:.3f} ({low:.3f} to {high:.3f}) over {len(others)} link orders; "
                f"{one.ratio:.3f} ({one.low:.3f} to {one.high:.3f}) as linked",
                flush=True,
            )
    sys.exit(missed)


if __name__ == "__main__":
    main()
