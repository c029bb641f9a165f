"""How long does --help take? Times it, for trimtab and for each command, in pairs with `import numpy`.

Target: at most 2.5 times as long. Exits 1 on a miss.
"""

import compileall
import sys
from pathlib import Path

import trimtab
from trimtab import api
from trimtab.cli.app import app

TARGET = 2.5


def commands(group, *path):
    yield path
    for name in group:
        if not name.startswith("-"):
            yield from commands(group[name], *path, name)


def main():
    compileall.compile_dir(Path(trimtab.__file__).parent, quiet=1)  # as an installed copy is
    numpy, program = [sys.executable, "-c", "import numpy"], Path(sys.executable).with_name("trimtab")
    helps = [[program, *path, "--help"] for path in commands(app)]
    found = api.compare(numpy, *helps, max_rounds=20).comparisons
    for command, each in zip(helps, found, strict=True):
        print(f"trimtab {' '.join(command[1:]):28} {each.ratio:.2f} ({each.low:.2f} to {each.high:.2f})")
    sys.exit(any(each.ratio > TARGET for each in found))


if __name__ == "__main__":
    main()
