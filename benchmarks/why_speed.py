"""Is `why` quick? Times whole processes in pairs, by CPU time.

Targets: under 3 times what `size -d symbols` takes on the same file, and for ten times the symbols at most
12 times as long. It makes programs of 30,000 and 300,000 functions, and takes any further FILE=NAME.
Exits 1 on a miss.
"""

import argparse
import random
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROUNDS = 5


def program(folder, count):
    """Each function calls the next and two others, and has a string."""
    chance, path = random.Random(count), folder / f"program{count}"
    lines = [".globl main", "main: jmp f0", ".size main, .-main"]
    for each in range(count):
        calls = (each + 1, *chance.choices(range(each, min(count, each + 1000)), k=2))
        lines += [f".type f{each},@function", f"f{each}: lea .L{each}(%rip), %rax"]
        lines += [*(f"call f{other % count}" for other in calls), "ret", f".size f{each}, .-f{each}"]
    lines += [".section .rodata", *(f'.L{each}: .string "text {each}"' for each in range(count))]
    path.with_suffix(".s").write_text("\n".join([*lines, ".section .note.GNU-stack\n"]))
    subprocess.run(["cc", path.with_suffix(".s"), "-o", path], check=True)
    return str(path), f"f{count // 2}"


def seconds(*arguments):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, "-m", "trimtab", *arguments], check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", metavar="FILE=NAME")
    with tempfile.TemporaryDirectory() as folder:
        subjects = [program(Path(folder), each) for each in (30_000, 300_000)]
        subjects += [tuple(each.split("=", 1)) for each in parser.parse_args().files]
        rounds = [
            [(seconds("why", file, name), seconds("size", file, "-d", "symbols")) for file, name in subjects]
            for _ in range(ROUNDS)
        ]
    ratios = [statistics.median(why / size for why, size in each) for each in zip(*rounds, strict=True)]
    for (file, _), ratio in zip(subjects, ratios, strict=True):
        print(f"{Path(file).name}: why takes {ratio:.2f} times as long as size")
    growth = statistics.median(each[1][0] / each[0][0] for each in rounds)
    print(f"Ten times the symbols take {growth:.1f} times as long")
    sys.exit(max(ratios) >= 3 or growth > 12)


if __name__ == "__main__":
    main()
