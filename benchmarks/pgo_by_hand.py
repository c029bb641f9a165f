"""Is trimtab's pgo build of an interpreter as fast as a careful recipe by hand? Builds Lua both ways.

Each recipe uses Lua's own makefile and -O2, the same training, and the compiler manual's flags. The builds
are then timed side by side on held-out work. Target: trimtab's is not slower than any. Exits 1 on a miss.
First: python examples/prepare.py lua
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from trimtab import api
from trimtab.toolchain.compiler import find_compilers
from trimtab.toolchain.families import toolchain_for

LUA = Path(__file__).resolve().parents[1] / "examples/lua"
RECIPES = {
    "clang": {"PGO": "", "PGO and ThinLTO": "-flto=thin -fuse-ld=lld", "PGO and LTO": "-flto -fuse-ld=lld"},
    "gcc": {"PGO": "", "PGO and LTO": "-flto=auto"},
}


def by_hand(toolchain, lto, folder):
    """One that is there already is kept."""
    if (folder / "lua").exists():
        return folder / "lua"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(LUA / "upstream", folder)
    tools, counts = toolchain.companions(), folder / "counts"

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
        subprocess.run(command, cwd=folder / "src", check=True, capture_output=True)

    make(f"-fprofile-generate={counts}")
    subprocess.run([folder / "src/lua", "train.lua"], cwd=LUA, check=True, capture_output=True)
    if toolchain.compiler.family == "clang":
        subprocess.run([tools["counts"].path, "merge", counts, "-o", counts / "default.profdata"], check=True)
    make(f"-fprofile-use={counts}")
    subprocess.run(["strip", folder / "src/lua", "-o", folder / "lua"], check=True)
    return folder / "lua"


def by_trimtab(family, folder):
    text = (LUA / "trimtab.toml").read_text().replace('compiler = "clang"', f'compiler = "{family}"')
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "trimtab.toml").write_text(text.replace('"upstream"', f'"{LUA / "upstream"}"'))
    shutil.copy(LUA / "train.lua", folder)
    [built] = api.build(folder / "trimtab.toml", profiles=["pgo"]).profiles
    return built.artifacts[0].path if built.status == "built" else sys.exit(built.reason)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--work", type=Path, default=LUA / ".trimtab/by-hand", help="where to build")
    parser.add_argument("--build-only", action="store_true", help="leave the timing for a quieter moment")
    options = parser.parse_args()
    missed = False
    for family, recipes in RECIPES.items():
        toolchain, work = toolchain_for(find_compilers(family)[0]), options.work.resolve() / family
        ours = by_trimtab(family, work / "trimtab")
        for number, (name, lto) in enumerate(recipes.items()):
            theirs = by_hand(toolchain, lto, work / str(number))
            if options.build_only:
                continue
            commands = ([program, LUA / "held-out.lua"] for program in (theirs, ours))
            [found] = api.compare(*commands, metric="cpu", max_rounds=80).comparisons
            missed |= found.outcome == "slower"
            span = f"{found.ratio:.3f} ({found.low:.3f} to {found.high:.3f}), {found.outcome}"
            print(
                f"{toolchain.compiler.title}, trimtab's time over that of {name} by hand: {span}", flush=True
            )
    sys.exit(missed)


if __name__ == "__main__":
    main()
