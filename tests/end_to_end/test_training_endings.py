"""Training keeps the counts of a process however it is asked to end, and names those that it can't keep."""

import sys
import zipfile

import pytest
import samples

# By the way in which a process ends, the status that a shell then sees.
KEPT = {
    "term": 143,
    "interrupt": 130,
    "hangup": 129,
    "in_malloc": 143,
    "handler_exits": 7,
    "handler_leaves": 8,
    "handler_raises": 143,
    "one_shot": 143,
    "ignores": 0,
    "inherits": 0,
    "chains": 9,
    "waits": 0,
    "worker": 0,
    "spawns": 0,
    "replaced": 0,
    "unloads": 143,
    "loads": 143,
    "busy": 143,
}
MAIN = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
void work(const char *);
void *__libc_malloc(size_t);
static volatile int is_armed, is_in_malloc, status;
void *malloc(size_t size) {
  while (is_in_malloc && is_armed) {}
  if (is_armed) is_in_malloc = 1, raise(SIGTERM);
  return __libc_malloc(size);
}
static struct sigaction old;
static void exits(int number) { exit(7); }
static void leaves(int number) { _exit(8); }
static void raises(int number) { signal(number, SIG_DFL); raise(number); }
static void raises_again(int number) { raise(number); }
static void chains(int number) { if (old.sa_handler != SIG_DFL) abort(); status = 9; }
static void nothing(void) {}
static void (*volatile call)(void) = nothing;
static void *stop(void *unused) { usleep(20000); kill(getpid(), SIGTERM); return 0; }
#define WAY(name) if (!strcmp(words[1], #name))
int main(int count, char **words) {
  sigset_t set;
  pthread_t thread;
  int number = SIGTERM, ended;
  WAY(worker) {
    if (fork()) return wait(&ended), WTERMSIG(ended) != SIGTERM;
  }
  work(words[1]);
  WAY(interrupt) number = SIGINT;
  WAY(hangup) number = SIGHUP;
  WAY(killed) number = SIGKILL;
  WAY(in_malloc) is_armed = 1, fopen("/dev/null", "r");
  WAY(handler_exits) signal(number, exits);
  WAY(handler_leaves) signal(number, leaves);
  WAY(handler_raises) signal(number, raises);
  WAY(one_shot)
    sigaction(number, &(struct sigaction){.sa_handler = raises_again, .sa_flags = SA_RESETHAND}, 0);
  WAY(ignores) if (signal(number, SIG_IGN) != SIG_DFL) abort();
  WAY(chains) sigaction(number, &(struct sigaction){.sa_handler = chains}, &old);
  WAY(waits) sigemptyset(&set), sigaddset(&set, number), sigprocmask(SIG_BLOCK, &set, 0);
  WAY(spawns) {
    if (!fork()) execlp("true", "true", (char *)0), abort();
    if (!vfork()) execl("/missing", "missing", (char *)0), _exit(1);
    while (wait(0) > 0) {}
    return system("true") || pclose(popen("true", "r")) || daemon(1, 1);
  }
  WAY(replaced) execl("/missing", "missing", (char *)0), execle("/bin/true", "true", (char *)0, environ);
  WAY(unloads) dlclose(dlopen(words[2], RTLD_NOW));
  WAY(loads) ((void (*)(void))dlsym(dlopen(words[2], RTLD_NOW), "plugged"))();
  WAY(busy) for (pthread_create(&thread, 0, stop, 0);;) call();
  kill(getpid(), number);
  WAY(waits) sigwait(&set, &number);
  return status;
}
"""
CORE = (
    "#include <string.h>\nvolatile int sink;\n"
    + "".join(f"__attribute__((noinline)) void did_{way}(void) {{ sink = __LINE__; }}\n" for way in KEPT)
    + "void work(const char *way) {\n"
    + "".join(f'  if (!strcmp(way, "{way}")) did_{way}();\n' for way in KEPT)
    + "}\n"
)
TARGETS = """
add_library(core SHARED core.c)
add_library(plugin SHARED plugin.c)
target_link_options(plugin PRIVATE -Wl,--version-script=${CMAKE_SOURCE_DIR}/plugin.map)
add_executable(app main.c)
target_link_libraries(app core pthread dl)
"""
PLUGIN = {
    "plugin.c": "volatile int plug;\nvoid plugged(void) { plug = 1; }\n",
    "plugin.map": "{ global: plugged; local: *; };",
}


def script(ways):
    start = 'env --default-signal {} "$1/app" {} "$1/libplugin.so"; [ $? = {} ] || exit 1\n'
    return "".join(
        start.format("--ignore-signal=TERM" * (way == "inherits"), way, status)
        for way, status in ways.items()
    )


def training_of(script):
    return f"[[train]]\nrun = ['sh', '-xc', '''{script}''', 'sh', '{{build}}']\n"


def test_every_orderly_ending_keeps_its_counts_and_its_status(project, compiler):
    project.write({"main.c": MAIN, "core.c": CORE, **PLUGIN})
    project.cmake(TARGETS)
    artifacts = ["app", "libcore.so", "libplugin.so"]
    project.config(
        training_of(script(KEPT)), compiler=compiler, targets=["app", "plugin"], artifacts=artifacts
    )
    found = project.build("bolt").built("bolt")
    assert (found["training"]["lost"], found["warnings"]) == ([], [])
    assert found["training"]["reached"] == found["training"]["functions"] > len(KEPT) + 8

    saved = zipfile.ZipFile(found["training"]["path"])
    assert [way for way in KEPT if f" did_{way} ".encode() not in saved.read("bolt/libcore.so")] == []
    assert b" plugged " in saved.read("bolt/libplugin.so")


@pytest.mark.sweep_for(compiler="gcc")
def test_a_loss_is_named_beside_kept_counts_and_stays_in_the_cache_and_saved_training(project, compiler):
    project.write({"main.c": MAIN, "core.c": CORE, **PLUGIN})
    project.cmake(TARGETS)
    alone = "[profile.alone]\nknobs = { bolt = true }\n"
    project.config(training_of(script({"killed": 137, "term": 143})) + alone, compiler=compiler)
    first = project.build("bolt,alone")
    assert first.built("alone")["bolt"][0]["lost"] == ["app"]
    cached = project.build("bolt", "--save-training", "saved.zip")
    assert all(stage["cached"] for stage in cached["bolt"]["stages"])
    for result in (first, cached, project.build("bolt", "--use-training", "saved.zip")):
        assert result.built("bolt")["training"]["lost"] == ["app"]
        assert [text.split(":")[0] for text in result["bolt"]["warnings"]] == [
            "Training lost BOLT's counts of app",
            "Training lost PGO's counts of app",
        ]


@pytest.mark.sweep_for(lto=False)
@pytest.mark.parametrize("lto", [True, False])
def test_reached_is_a_share_of_code_that_never_ran_too(project, compiler, lto):
    project.write(
        {"idle.c": "int main(int n, char **w) { return n > 2; }", "spare.c": "int spare(int n) { return n; }"}
    )
    project.cmake(
        "add_library(core STATIC core.c spare.c)\nadd_executable(app main.c)\nadd_executable(idle idle.c)\n"
        "target_link_libraries(app core)"
    )
    profile = "[profile.mine]\nextends = 'pgo'\n" if lto else "[profile.mine]\nknobs = { pgo = true }\n"
    project.config(training_of('"$1/app" 20000') + profile, compiler=compiler, targets=["app", "idle"])
    training = project.build("mine").built("mine")["training"]
    assert (training["reached"], training["functions"]) == (3, 6)


@pytest.mark.sweep
def test_a_static_program_keeps_its_counts(project, compiler):
    main = MAIN.replace("void *malloc(", "void *unused_malloc(")
    project.write({"main.c": main, "core.c": CORE})
    project.cmake("add_executable(app main.c core.c)\ntarget_link_options(app PRIVATE -static)")
    ways = {way: KEPT[way] for way in ("term", "handler_raises", "one_shot", "chains", "replaced")}
    project.config(training_of(script(ways)), compiler=compiler)
    assert project.build("pgo").built("pgo")["training"]["lost"] == []


@pytest.mark.sweep
def test_an_interpreter_that_loads_a_library_keeps_its_counts_and_its_own_view(project, compiler):
    host = """
        import ctypes, os, signal, sys
        library = ctypes.CDLL(sys.argv[1])
        os.spawnlp(os.P_WAIT, "true", "true")
        libc = ctypes.CDLL(None)
        assert libc.signal(signal.SIGTERM, 0) == 0
        library.plugged()
        os.kill(os.getpid(), signal.SIGTERM)
    """
    project.write({"main.c": MAIN, "core.c": CORE, "host.py": host, **PLUGIN})
    project.cmake(TARGETS)
    run = training_of(f'{sys.executable} host.py "$1/libplugin.so"; [ $? = 143 ]')
    project.config(run, compiler=compiler, targets=["plugin"])
    found = project.build("bolt").built("bolt")
    assert (found["training"]["reached"], found["training"]["lost"], found["bolt"][0]["profiled"] > 0) == (
        1,
        [],
        True,
    )


@pytest.mark.sweep
def test_rust_keeps_its_counts_on_a_signal_and_names_a_loss(project):
    samples.as_cargo(project, training_of('"$1/release/app" 15; "$1/release/app" 9; true'))
    main = """
        extern "C" { fn raise(number: i32) -> i32; }
        fn main() { unsafe { raise(std::env::args().nth(1).unwrap().parse().unwrap()) }; }
    """
    project.write({"src/main.rs": main})
    training = project.build("pgo").built("pgo")["training"]
    assert (training["reached"] > 0, training["lost"]) == (True, ["app"])
