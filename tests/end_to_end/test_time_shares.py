"""Each benchmark spends planted amounts of its own CPU time in known places, whatever the machine's speed."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from browser import watched_page
from support import Project, output_of

SPIN = r"""
#include <time.h>
static double used(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}
#define FOR(ms) for (double end = used() + (ms); used() < end;)
#define SPINNER(name) \
  __attribute__((noinline)) static void turn(void) { for (volatile int i = 0; i < 300000; i++) {} } \
  void name(int ms) { FOR(ms) turn(); }
"""
# Its arguments are steps, each with its milliseconds.
MAIN = r"""
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include "spin.h"
void core(int), shared(int), foreign(int), other(int);
SPINNER(own)
static char bytes[1 << 20];
static void *worker(void *ms) { core((long)ms); return 0; }
static void load(const char *path, const char *name, int ms) {
  void *library = dlopen(path, RTLD_NOW);
  ((void (*)(int))dlsym(library, name))(ms);
  dlclose(library);
}
int main(int count, char **words) {
  for (int i = 1; i < count; i += 2) {
    long ms = atoi(words[i + 1]);
#define STEP(name) if (!strcmp(words[i], name))
    STEP("own") own(ms);
    STEP("core") core(ms);
    STEP("foreign") foreign(ms);
#ifndef ALONE
    STEP("shared") shared(ms);
    STEP("other") other(ms);
    STEP("plugins") load(BUILD "/libplugin.so", "plugin", ms), load(BUILD "/libaddon.so", "addon", ms);
#endif
    STEP("libc") FOR(ms) for (volatile int c = 1; c < 9; c++) if (memchr(bytes, c, sizeof bytes)) return 1;
    STEP("kernel") FOR(ms) {
      int zeros = open("/dev/zero", O_RDONLY);
      if (read(zeros, bytes, sizeof bytes) < 0 || close(zeros)) return 1;
    }
    STEP("faults") FOR(ms) {
      volatile char *pages = mmap(0, 1 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      for (int at = 0; at < 1 << 20; at += 4096) pages[at] = 1;
      munmap((void *)pages, 1 << 20);
    }
    STEP("sleep") if (usleep(ms * 1000)) return 1; /* no sample may cut it short */
    STEP("threads") {
      pthread_t threads[2];
      sigset_t all, old;
      sigfillset(&all);
      pthread_sigmask(SIG_SETMASK, &all, &old);
      for (int n = 0; n < 2; n++) pthread_create(threads + n, 0, worker, (void *)(ms / 2));
      pthread_sigmask(SIG_SETMASK, &old, 0);
      for (int n = 0; n < 2; n++) pthread_join(threads[n], 0);
    }
    STEP("child") { if (!fork()) core(ms), _exit(0); wait(0); }
    STEP("deaf") for (int number = 1; number < 32; number++) signal(number, SIG_DFL);
    STEP("wary") if (getenv("LD_PRELOAD")) return 7;
  }
}
"""
TARGETS = """
add_compile_definitions(BUILD="${CMAKE_BINARY_DIR}")
add_library(core STATIC core.c)
foreach(name shared other plugin addon)
  add_library(${name} SHARED ${name}.c)
endforeach()
set(foreign "${CMAKE_SOURCE_DIR}/prebuilt/libforeign.a")
add_executable(app main.c)
target_link_libraries(app core shared other ${foreign} pthread dl)
add_executable(alone main.c)
target_compile_definitions(alone PRIVATE ALONE)
target_link_libraries(alone core ${foreign} -static pthread)
"""
LIBRARIES = ["core", "shared", "plugin"]
SLACK = 0.15  # four standard errors at 300 samples, and a little for start-up


def planted(project, benchmarks, **keys):
    names = [*LIBRARIES, "other", "addon", "foreign"]
    project.write({f"{name}.c": f'#include "spin.h"\nSPINNER({name})\n' for name in names})
    project.write({"spin.h": SPIN, "main.c": MAIN, "prebuilt/README": ""})
    output_of("gcc", "-O2", "-c", "../foreign.c", cwd=project.root / "prebuilt")
    output_of("ar", "rc", "libforeign.a", "foreign.o", cwd=project.root / "prebuilt")
    project.cmake(TARGETS)
    tables = "".join(
        f"[[benchmark]]\nname = {json.dumps(name)}\nrun = {json.dumps(run)}\n"
        f'metric = "{"wall" if "sleep" in run else "cpu"}"\n'
        for name, run in benchmarks.items()
    )
    project.config(tables, **{"targets": ["app", "plugin", "addon"], "scope": LIBRARIES, **keys})
    return {each["benchmark"]: each for each in project.evaluate("release").json["time_shares"]}


def part(share, kind, file=""):
    assert share["problem"] is None
    return sum(
        each["share"] for each in share["parts"] if each["kind"] == kind and file in (each["file"] or "")
    )


def about(expected):
    return pytest.approx(expected, abs=SLACK)


def test_time_is_split_between_scoped_libraries_and_all_else(project):
    shares = planted(
        project,
        {
            "static": "{build}/app core 15 own 45",
            "shared": "{build}/app shared 45 other 15",
            "system": "{build}/app core 20 libc 20 kernel 20",
            "asleep": "{build}/app core 10 sleep 150",
            "plugins": "{build}/app plugins 30",  # the second takes the addresses of the first
        },
    )
    assert (shares["static"]["share"], part(shares["static"], "unscoped", "app")) == about((0.25, 0.75))
    assert (shares["shared"]["share"], part(shares["shared"], "unscoped", "libother")) == about((0.75, 0.25))
    system = shares["system"]
    assert (system["share"], part(system, "unscoped", "libc."), part(system, "kernel")) == about((1 / 3,) * 3)
    assert part(system, "waiting") == 0  # CPU time is blind to it
    assert 0 < shares["asleep"]["share"] < 0.1
    assert part(shares["asleep"], "waiting") > 0.85
    assert (shares["plugins"]["share"], part(shares["plugins"], "unscoped", "libaddon")) == about((0.5, 0.5))
    for share in shares.values():
        assert sum(each["share"] for each in share["parts"]) == pytest.approx(1)
        assert share["low"] < share["share"] < share["high"] < share["low"] + 0.3


@pytest.mark.needs_compiler
def test_threads_children_and_an_interpreters_copy_of_a_module_are_followed(tmp_path):
    project = Project(tmp_path / "a folder with spaces")
    project.write(
        {
            "use.py": """
                import ctypes, shutil, sys, time
                module = ctypes.CDLL(shutil.copy(sys.argv[1], sys.argv[1] + ".installed"))
                while time.process_time() < 0.06:
                    sum(range(20000))
                module.plugin(round(time.process_time() * 1000))
            """
        }
    )
    shares = planted(
        project,
        {
            "threads": "{build}/app threads 40 own 20",
            "fork": "{build}/app child 40 own 20",
            "exec": ["sh", "-c", '"$0" own 20; exec "$0" core 40', "{build}/app"],
            "python": [sys.executable, "-S", "use.py", "{build}/libplugin.so"],
        },
        compiler="gcc",
    )
    assert [shares[name]["share"] for name in ("threads", "fork", "exec")] == about([2 / 3] * 3)
    assert part(shares["python"], "scoped", "libplugin.so.installed") == about(0.5)
    assert part(shares["python"], "unscoped", "python") > 0.2


def test_a_scoped_program_is_charged_neither_a_prebuilt_archive_nor_page_faults(project):
    hostile = "<img src=x onerror=alert(1)>|[red]"
    benchmarks = {hostile: "{build}/app own 30 foreign 30", "faults": "{build}/app faults 40"}
    shares = planted(project, {**benchmarks, "wary": "{build}/app wary 0"}, scope=["app"])
    assert (shares[hostile]["share"], part(shares[hostile], "unscoped", "app")) == about((0.5, 0.5))
    assert part(shares["faults"], "kernel") > shares["faults"]["share"]
    assert shares["wary"]["problem"] == "With the sampler loaded, it exited with status 7."

    figure, report = f"{shares[hostile]['share']:.0%} (", project.root / ".trimtab/report"
    row = next(line for line in (report / "report.md").read_text().splitlines() if "other code in" in line)
    assert row.startswith(rf"| \<img src=x onerror=alert(1)\>\|\[red\] (cpu) | {figure}")
    with watched_page() as page:
        page.goto((report / "index.html").as_uri())
        first, _, last = (each.inner_text() for each in page.locator(".shares tbody tr").all())
        bar, scoped = (page.locator(each).first.bounding_box() for each in (".split", ".split .scoped"))
    assert all(text in first for text in (hostile, figure, "other code in app"))
    assert all(text in last for text in ("not measured", "status 7"))
    assert scoped["width"] / bar["width"] == pytest.approx(shares[hostile]["share"], abs=0.02)


def test_what_cannot_be_measured_says_why_and_fails_nothing(project):
    shares = planted(
        project,
        {
            "static": "{build}/alone core 20",
            "cleared": "env -i {build}/app shared 20",
            "deaf": "{build}/app deaf 0 shared 20",
            "mixed": "{build}/app core 20",
            "whole": "{build}/app shared 20",
        },
        debug_info=False,
    )
    for name in ("static", "cleared", "deaf"):
        assert (shares[name]["share"], shares[name]["parts"]) == (None, [])
        assert "statically linked" in shares[name]["problem"]
    assert "can't be told from the rest in app" in shares["mixed"]["problem"]
    assert shares["whole"]["share"] > 0.75  # a library that is all in scope needs no debug information


def test_timed_runs_come_first_and_carry_no_sampler(project):
    run = ["sh", "-c", 'echo "preload:$LD_PRELOAD" >> "$0/../../../runs"; exec "$0/app"', "{build}"]
    project.config(f"[[benchmark]]\nname = 'brief'\nrun = {json.dumps(run)}\n")
    printed = project.run("evaluate", "--profiles", "lto").stdout
    runs = (project.root / ".trimtab/runs").read_text().splitlines()
    assert len(runs) > 60
    assert set(runs[3:-20]) == {"preload:"}  # the first run of each build is watched, and not timed
    assert all(line.endswith("sampler.so") for line in runs[-20:])
    assert "Time in scope" in printed
    assert "brief (wall)" in printed


def test_a_compiler_that_cannot_build_the_sampler_costs_only_the_share(project):
    refusal = 'case "$*" in *sample_time*) echo "error: no such header"; exit 1;; esac'
    for name in ("gcc", "g++"):
        project.write({f"tools/{name}": f'#!/bin/sh\n{refusal}\nexec {shutil.which(name)} "$@"\n'})
    project.config("[[benchmark]]\nrun = '{build}/app'\n", compiler=str(Path(project.root, "tools/gcc")))
    (share,) = project.evaluate("release").json["time_shares"]
    assert share["problem"] == "trimtab's sample_time.c does not build here: error: no such header"
