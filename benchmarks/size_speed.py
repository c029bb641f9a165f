"""Times whole processes of `trimtab size` beside Bloaty, and counts the bytes that each leaves unattributed.

Targets: within 1.5 times Bloaty's time at 2 MB; 3 times its speed at 24 MB and 10 times at 200 MB, in no
more memory, and at 200 MB in CPU time too; its speed on libc.a; and ten times the symbols in at most twelve
times the time. Exits 1 on a miss.
"""

import argparse
import compileall
import contextlib
import csv
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import size_subjects as subjects

import trimtab

TRIMTAB = [str(Path(sys.executable).with_name("trimtab")), "size"]


def run(command):
    """Wall seconds, CPU seconds and peak bytes."""
    started = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"This failed: {' '.join(command)}")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def peak_of_family(command):
    """trimtab forks for a large file, and the system counts only the largest process. So sample all."""
    child, peak = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), 0
    while child.poll() is None:
        with contextlib.suppress(psutil.Error):
            if forks := child.children():
                peak = max(peak, child.memory_info().rss + sum(each.memory_full_info().uss for each in forks))
        time.sleep(0.005)
    return peak


def race(first, second, rounds):
    """Each one's median figures, and the median over rounds of the second's wall time over the first's."""
    pairs = []
    for _ in range(rounds):
        order = random.sample([0, 1], 2)
        figures = {side: run((first, second)[side]) for side in order}
        pairs.append((figures[0], figures[1]))
    medians = [
        [statistics.median(each) for each in zip(*side, strict=True)] for side in zip(*pairs, strict=True)
    ]
    return *medians, statistics.median(theirs[0] / ours[0] for ours, theirs in pairs)


def unattributed(command):
    """The share of the file in rows with square brackets, padding and headers included."""
    child = subprocess.Popen(
        [*command, "--csv", "-n", "0"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        errors="replace",
    )
    nameless = total = 0
    for name, _, size in csv.reader(child.stdout):
        if size.isdigit():
            total += int(size)
            nameless += int(size) * (name.startswith("[") or name == "<artificial>")
    child.wait()
    return f"{nameless / total:.1%}"


def compare(bloaty, title, new, base, least_speed, rounds, sources):
    """Bloaty is told where the debug files are. trimtab finds them."""
    missed = []
    for view in (*sources, "diff"):
        sides = (new, base) if view == "diff" else (new,)
        files = [str(new[0]), "--", str(base[0])] if view == "diff" else [str(new[0])]
        options = ["-d", "symbols" if view == "diff" else view]
        ours = [*TRIMTAB, *options, *files]
        theirs = [
            bloaty,
            *options,
            *dict.fromkeys(f"--debug-file={debug}" for _, debug in sides if debug),
            *files,
        ]
        mine, other, speed = race(ours, theirs, rounds)
        mine[2] = max(mine[2], peak_of_family(ours))
        left = ["", ""] if view == "diff" else [unattributed(ours), unattributed(theirs)]
        misses = ["speed"] * (speed < least_speed) + ["memory"] * (least_speed > 1 and mine[2] > other[2])
        misses += ["CPU time"] * (least_speed >= 10 and other[1] < least_speed * mine[1])
        cells = [f"{title}, {new[0].stat().st_size / 1e6:.1f} MB", view, f"{speed:.2f}×"]
        cells += [
            f"{mine[each] / scale:.{digits}f} / {other[each] / scale:.{digits}f}"
            for each, scale, digits in ((0, 1, 2), (1, 1, 2), (2, 1e6, 0))
        ]
        print("|", " | ".join([*cells, " / ".join(filter(None, left)), ", ".join(misses)]), "|", flush=True)
        missed += misses
    return missed


def library_of(count, folder):
    """A library of C++ methods, each of which uses a string."""
    lines = []
    for number in range(count):
        name = f"_ZN5space5ThingILi{number % 97}EE13method{number:07}Ei"
        lines.append(
            f".text\n.type {name},@function\n{name}: .cfi_startproc\nlea .L{number}(%rip),%rax\nret\n"
            f'.cfi_endproc\n.size {name},.-{name}\n.section .rodata\n.L{number}: .string "text {number}"\n'
        )
    (folder / f"{count}.s").write_text("".join(lines))
    subjects.output_of("gcc", "-shared", "-nostdlib", f"{count}.s", "-o", f"{count}.so", cwd=folder)
    return [*TRIMTAB, "-d", "symbols", str(folder / f"{count}.so")]


def scaling(rounds):
    with tempfile.TemporaryDirectory() as folder:
        few, many, growth = race(*(library_of(count, Path(folder)) for count in (100_000, 1_000_000)), rounds)
    print(f"\n100,000 symbols took {few[0]:.2f} s, and 1,000,000 took {many[0]:.2f} s: {growth:.1f}×.")
    return ["scaling"] * (growth > 12)


def page(rounds):
    """How long the page takes to open, and to redraw for a key typed in its search."""
    from playwright.sync_api import sync_playwright

    typing = """() => { const box = document.getElementById("search"), start = performance.now();
        box.value = "method"; box.oninput(); return performance.now() - start; }"""
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        subjects.output_of(*library_of(100_000, Path(folder)), "--html", path := Path(folder, "size.html"))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab, opening, searching = browser.new_page(), [], []
        for _ in range(rounds):
            started = time.perf_counter()
            tab.goto(path.as_uri())
            opening.append(time.perf_counter() - started)
            searching.append(tab.evaluate(typing) / 1000)
    opened, searched = map(statistics.median, (opening, searching))
    print(
        f"The page of 100,000 symbols opens in {opened:.2f} s, and a search of them takes {searched:.2f} s."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bloaty", default=shutil.which("bloaty"), help="default: from PATH")
    parser.add_argument(
        "--folder", type=Path, default=subjects.DEFAULT_FOLDER, help="where subjects are kept"
    )
    parser.add_argument("--rounds", type=int, default=21, help="a seventh as many at 200 MB")
    parser.add_argument(
        "--only", nargs="+", choices=["2", "24", "200", "archive", "scaling", "page"], help="sizes in MB"
    )
    given = parser.parse_args()
    if not given.bloaty:
        sys.exit("Bloaty is not on PATH: pass --bloaty.")
    compileall.compile_dir(Path(trimtab.__file__).parent, quiet=1)  # as an install does

    folder, both, few = given.folder.resolve(), ("symbols", "compileunits"), max(1, given.rounds // 7)
    plan = [  # the last three have no debug information
        ("2", "libc.so.6", subjects.libc, 1 / 1.5, given.rounds, both),
        ("2", "PyYAML's extension", subjects.yaml_extension, 1 / 1.5, given.rounds, both),
        ("2", "librados", subjects.librados, 1 / 1.5, given.rounds, both),
        ("24", "python3.11d", subjects.python_debug_build, 3, given.rounds, both),
        ("2", "NumPy's _simd", subjects.simd_extension, 1 / 1.5, given.rounds, ("symbols",)),
        ("200", "libLLVM", subjects.rust_llvm, 10, few, ("symbols",)),
        ("archive", "libc.a", subjects.static_libc, 1, given.rounds, ("symbols",)),
    ]
    print("Pairs are trimtab / Bloaty.\n")
    print("| File | View | Speed | Wall s | CPU s | Peak MB | Unattributed | Missed |\n" + "|---" * 8 + "|")
    missed = []
    for size, title, subject, *rest in plan:
        if size in (given.only or [size]):
            missed += compare(given.bloaty, title, subject(folder, 0), subject(folder, 1), *rest)
    if "scaling" in (given.only or ["scaling"]):
        missed += scaling(few)
    if "page" in (given.only or ["page"]):
        page(few)
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
