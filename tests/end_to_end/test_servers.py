"""A workload with a server: what is trained and measured is the server's, and no process of it is left."""

import json
import signal
import subprocess
import time
from contextlib import suppress
from itertools import product

import psutil
import pytest
import samples
from builders.test_elsewhere import ssh_options  # noqa: F401
from support import TRIMTAB, Project, is_running, output_of, wait_for_lines

from trimtab.base.config.load import load_config
from trimtab.base.device.self_contained import self_contained
from trimtab.base.errors import InputError
from trimtab.base.model.workload import Server, Workload
from trimtab.base.process import tree_usage
from trimtab.base.process.server import ServerError
from trimtab.base.process.stopwatch import Stopwatch
from trimtab.workflows.history.measure.parts import plan_parts

# A request has a number of steps to take, milliseconds of CPU to use, and megabytes to fill.
COMMON = r"""
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
static struct sockaddr_un address = {AF_UNIX, "socket"};
__attribute__((noinline)) static void spend(int milliseconds, int megabytes) {
  char *volatile block = malloc(megabytes << 20);
  memset(block, 1, megabytes << 20);
  for (clock_t end = clock() + milliseconds * 1000; milliseconds && clock() < end;)
    for (volatile int i = 0; i < 200000; i++) {}
}
"""
SERVER = r"""
unsigned step(unsigned);
extern char **environ;
#define HAS(way) strstr(words[1], #way)
int main(int count, char **words) {
  if (HAS(daemon)) { /* as Redis does, it writes over its environment */
    if (fork()) return 0;
    setsid();
    for (char **each = environ; *each; each++) memset(*each, 0, strlen(*each));
  }
  FILE *pids = fopen("pids", "a");
  fprintf(pids, "%d\n", getpid()), fclose(pids);
  if (HAS(stubborn)) signal(SIGTERM, SIG_IGN);
  if (HAS(careless)) signal(SIGCHLD, SIG_IGN);
  if (HAS(unwaiting)) sigaction(SIGCHLD, &(struct sigaction){.sa_flags = SA_NOCLDWAIT}, 0);
  if (HAS(fragile)) signal(SIGTERM, (void (*)(int))abort);
  if (HAS(slow)) spend(300, 0);
  if (HAS(broken)) return puts("no such database"), 3;
  if (HAS(deaf)) for (;;) pause();
  int listener = socket(AF_UNIX, SOCK_STREAM, 0), asked[3];
  unlink("socket");
  if (bind(listener, (void *)&address, sizeof address) || listen(listener, 8)) return 2;
  for (;;) {
    int peer = accept(listener, 0, 0);
    unsigned value = 1;
    if (read(peer, asked, sizeof asked) != sizeof asked) return 4;
    if (asked[0] && HAS(crashes)) abort();
    if (asked[0] && HAS(quits)) return 0;
    if (HAS(forks) && fork()) {
      wait(0), close(peer);
      continue;
    }
    for (int i = 0; i < asked[0]; i++) value = step(value) + i;
    spend(asked[1], asked[2]);
    if (write(peer, &value, sizeof value) < 0 || HAS(forks)) _exit(0);
    close(peer);
  }
}
"""
CLIENT = r"""
unsigned rare(unsigned);
int main(int count, char **words) {
  int asked[5] = {0}, peer = socket(AF_UNIX, SOCK_STREAM, 0);
  unsigned value;
  for (int i = 1; i < count; i++) asked[i - 1] = atoi(words[i]);
  if (connect(peer, (void *)&address, sizeof address) || write(peer, asked, 3 * sizeof *asked) < 0) return 1;
  if (read(peer, &value, sizeof value) != sizeof value || read(peer, asked, 1)) return 1;
  spend(asked[3], asked[4]);
  printf("%u\n", value + rare(count));
}
"""
TARGETS = """
add_library(core STATIC core.c)
link_libraries(core)
add_executable(app main.c)
add_executable(client client.c)
"""


def serve(project, programs):
    project.write({"main.c": COMMON + SERVER, "client.c": COMMON + CLIENT})
    (project.root / "ask").symlink_to(programs / "client")
    return project


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = Project(tmp_path_factory.mktemp("programs")).root
    for name, text in {"server": SERVER, "client": CLIENT}.items():
        output_of("gcc", "-O1", "-x", "c", "-", "core.c", "-o", name, input=COMMON + text, cwd=folder)
    return folder


@pytest.fixture
def served(project, programs):
    serve(project, programs).cmake(TARGETS)
    return project


def table(kind, way="plain", run="./ask 20000", **keys):
    keys = {"server": f"{{build}}/app {way}", "ready": "./ask", "run": run, **keys}
    return f"[[{kind}]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def left_running(folder):
    pids = (folder / "pids").read_text().split() if (folder / "pids").exists() else []
    return [pid for pid in map(int, pids) if is_running(pid)]


@pytest.fixture
def workload(programs, tmp_path):
    """Makes one. A way that starts with "script" has a shell start the server, and wait for it."""

    def make(way, load="1", timeout=20):
        argv = (str(programs / "server"), way)
        if way.startswith("script"):
            argv = ("sh", "-c", 'trap "exit 0" TERM; "$@"; :' if "trap" in way else '"$@"; :', "sh", *argv)
        client = str(programs / "client")
        return Workload(
            ("sh", "-c", f'"$0" {load}', client), tmp_path, server=Server(argv, (client,), timeout)
        )

    yield make
    assert left_running(tmp_path) == []


def timed(workload):
    with Stopwatch(workload.cwd) as stopwatch:
        return stopwatch.time(workload, {})


def by_script(workload):
    command = self_contained(workload, runs_here=True).argv
    return subprocess.run(command, cwd=workload.cwd, capture_output=True, text=True, timeout=60)


@pytest.mark.needs_compiler
@pytest.mark.parametrize("has_task_clock", [True, False])
@pytest.mark.parametrize("way", ["slow", "daemon", "forks", "script"])
@pytest.mark.sweep_for(way="script")
@pytest.mark.sweep_for(way="slow", has_task_clock=False)
@pytest.mark.sweep_for(way="daemon", has_task_clock=False)
def test_cpu_and_memory_are_the_servers_under_the_load(workload, way, has_task_clock, monkeypatch):
    """The programs use set amounts of CPU time, so this holds at any speed. The client uses more."""
    if not has_task_clock:
        monkeypatch.setattr(tree_usage, "_open_task_clock", lambda pid: None)
    sample = timed(workload(way, "1 60 12 250 40"))
    assert sample.finished.ok
    assert 0.04 < sample.cpu < 0.25
    assert 12 << 20 < sample.peak_bytes < 20 << 20


@pytest.mark.needs_compiler
def test_children_that_nobody_waits_for_are_counted_or_said_to_be_missing(workload, monkeypatch):
    sample = timed(workload("careless,forks", "1 200 12"))
    assert sample.misses_children or sample.cpu > 0.19
    assert sample.peak_bytes > 12 << 20
    monkeypatch.setattr(tree_usage, "_open_task_clock", lambda pid: None)
    assert timed(workload("careless,forks")).misses_children
    assert timed(workload("unwaiting,forks", "2 200 12")).misses_children
    assert not timed(workload("forks", "2 200 12")).misses_children


@pytest.mark.needs_compiler
def test_a_child_that_goes_just_after_it_was_listed_is_still_missed(workload, monkeypatch):
    asked, parent_of = set(), psutil.Process.ppid

    def only_once(process):
        if process in asked:
            raise psutil.NoSuchProcess(process.pid)
        asked.add(process)
        return parent_of(process)

    monkeypatch.setattr(tree_usage, "_open_task_clock", lambda pid: None)
    monkeypatch.setattr(psutil.Process, "ppid", only_once)
    assert timed(workload("unwaiting,forks", "2 200 12")).misses_children


@pytest.mark.needs_compiler
def test_a_small_servers_peak_is_not_pythons_and_a_script_that_defers_signals_is_stopped(workload):
    assert timed(workload("script,trap")).peak_bytes < 5 << 20


FAULTS = {
    "deaf": "was not ready in 1 s",
    "daemon,deaf": "was not ready in 1 s",
    "broken": "ended before it was ready",
    "daemon,broken": "ended before it was ready",
    "crashes": "ended during the load",
    "script,crashes": "ended during the load",
    "daemon,quits": "ended during the load",
    "stubborn": "did not stop in 1 s",
    "daemon,stubborn": "did not stop in 1 s",
}


@pytest.mark.needs_compiler
@pytest.mark.parametrize("way", FAULTS)
@pytest.mark.sweep_for(way="daemon,deaf")
@pytest.mark.sweep_for(way="stubborn")
@pytest.mark.sweep_for(way="daemon,broken")
@pytest.mark.sweep_for(way="crashes")
@pytest.mark.sweep_for(way="daemon,quits")
def test_a_faulty_server_is_named_and_ended(workload, way):
    """The load outlasts the test unless the server's death ends it."""
    faulty = workload(way, "1 || sleep 900", timeout=1 if "1 s" in FAULTS[way] else 60)
    with pytest.raises(ServerError, match=f"The server `.*{way}` {FAULTS[way]}") as raised:
        timed(faulty)
    assert "broken" not in way or "status 3: no such database" in raised.value.message
    assert left_running(faulty.cwd) == []
    done = by_script(faulty)
    assert (done.returncode, f"The server {FAULTS[way]}" in done.stderr) == (1, True), done.stderr


@pytest.mark.needs_compiler
def test_a_crash_on_the_way_out_is_a_failure(workload):
    with pytest.raises(ServerError, match="crashed as it stopped: it died of SIGABRT"):
        timed(workload("fragile"))


@pytest.mark.needs_compiler
@pytest.mark.parametrize("way", ["plain", "daemon", "script"])
def test_the_script_runs_the_load_and_passes_on_its_failure(workload, way):
    done = by_script(workload(way))
    assert (done.returncode, done.stdout, done.stderr.replace("Terminated\n", "")) == (0, "6\n", "")
    assert by_script(workload(way, "1; exit 7")).returncode == 7


@pytest.mark.needs_compiler
def test_a_server_that_answers_already_gets_no_load(workload, programs, tmp_path):
    with subprocess.Popen([programs / "server", "quits"], cwd=tmp_path) as old:
        try:
            while subprocess.run([programs / "client"], cwd=tmp_path, capture_output=True).returncode:
                time.sleep(0.01)
            with pytest.raises(ServerError, match="'ready' command passes without it"):
                timed(workload("plain"))
            assert "another one answers already" in by_script(workload("plain")).stderr
            assert (old.poll(), left_running(tmp_path)) == (None, [old.pid])
        finally:
            old.kill()


def test_training_keeps_the_servers_counts_and_not_the_clients(served):
    """Its workers leave by _exit, and it has no handler for SIGTERM. Only the client calls `rare`."""
    train = table("train", "forks", run="{build}/client 20000", ready="{build}/client")
    served.config(train, scope=["app", "client"])
    built = served.build("bolt").built("bolt")
    assert (built["training"]["lost"], [(e["name"], e["lost"]) for e in built["bolt"]]) == ([], [("app", [])])
    [merged] = (served.root / ".trimtab").glob("**/pgo.instrumented/counts/*/*.profdata")
    counts = output_of("llvm-profdata-19", "show", "--all-functions", "--counts", "--text", merged)
    [step, rare] = (counts.partition(f"\n{name}\n")[2].partition("\n\n")[0] for name in ("step", "rare"))
    assert max(map(int, step.partition("Values:")[2].split())) > 5000
    assert set(rare.partition("Values:")[2].split()) == {"0"}
    assert all(stage["cached"] for stage in served.build("bolt").built("bolt")["stages"])
    assert left_running(served.root) == []


@pytest.mark.parametrize("profile", ["release", "lto"])
@pytest.mark.sweep_for(profile="lto")
def test_an_evaluation_samples_and_times_the_server(served, profile):
    served.config(table("benchmark", run="./ask 1000 20 2 0 12", metric="cpu"))
    result = served.evaluate(profile)
    [share] = result.json["time_shares"]
    assert share["share"] > 0.5
    assert not any("client" in (part["file"] or "") for part in share["parts"])
    if profile == "lto":
        [output], [measured] = result["lto"]["outputs"], result["lto"]["measurements"]
        assert (output["outcome"], output["ran"], output["vouches"]) == ("same", ["app"], True)
        assert result["lto"]["comparisons"][0]["layouts"] == 8
        assert 2 << 20 < measured["peak_bytes"] < 10 << 20
    assert left_running(served.root) == []


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("compiler", "way"),
    [*product(["clang-19", "gcc"], ["plain", "daemon", "script"]), ("clang-19", "static")],
)
def test_each_kind_of_server_keeps_its_counts(served, compiler, way):
    served.write({"start.sh": '#!/bin/sh\n"$1/app" plain\necho stopped\n'})
    keys = {"server": "./start.sh {build}"} if way == "script" else {}
    static = ["-DCMAKE_EXE_LINKER_FLAGS=-static"] * (way == "static")
    served.config(table("train", way, **keys), compiler=compiler, configure=static)
    built = served.build("bolt").built("bolt")
    assert built["training"]["reached"] >= 3
    assert built["training"]["lost"] == built["bolt"][0]["lost"] == []
    assert left_running(served.root) == []


@pytest.mark.sweep
def test_tune_and_advise_load_the_server_and_see_its_answers_change(served):
    first = "#ifdef WRONG\nchar first[1];\n#else\nvolatile char first[30000] = {1};\n#endif\n"
    served.write({"main.c": COMMON + first + SERVER.replace("value = 1;", "value = first[0];")})
    changes = "[tune.choice.wrong]\ndefines = ['WRONG']\n[profile.mine]\ndefines = ['WRONG']\n"
    served.config(table("benchmark", run="./ask 1000 5", metric="cpu") + changes)
    tuning = served.run(
        "tune", "--goal", "size", "--builds", 4, "--max-slowdown", "1000%", "--json", "-"
    ).json
    assert [each["outcome"] for each in tuning["trials"] if each["choices"]] == ["broken"]
    advice = served.run("advise", "--options").stdout
    assert "WRONG" in advice
    assert "not advised" in advice.lower()
    assert left_running(served.root) == []


@pytest.mark.sweep
def test_only_a_server_from_the_build_that_does_the_work_vouches(served, programs):
    elsewhere = table("benchmark", server=f"{programs}/server plain", run="{build}/client 9 9", name="other")
    hidden = table("benchmark", server=f"{programs}/server {{build}}", run="{build}/client 9 9", name="hid")
    idle = table("benchmark", run="sleep 0.1", name="idle")
    late_start = "sh -c 'sleep 0.2; exec $0 slow' {build}/app"
    late = table("benchmark", server=late_start, run="sleep 3", name="late", ready="true")
    both = table("benchmark", run="{build}/client 9 9", name="both")
    served.config(
        elsewhere + hidden + idle + late + both + table("benchmark", "broken"), targets=["app", "client"]
    )
    said = " ".join(served.evaluate("lto", status=2).stderr.split())
    assert "'benchmark-6' fails on the baseline. The server" in said
    assert "'other' vouches for nothing: its server doesn't mention {build}" in said
    assert "'hid' vouches for nothing: its server runs no file that ships" in said
    assert "'idle' vouches for nothing: its server does no more work under the load" in said
    assert "'late' vouches for nothing: its server does no more work" in said
    assert "The load of 'both' runs client from the build" in said


@pytest.mark.sweep
def test_a_failing_server_fails_training_with_its_own_words(served):
    served.config(table("train", "broken"))
    reason = served.build("pgo", status=1)["pgo"]["reason"]
    assert "ended before it was ready: it exited with status 3: no such database" in reason


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.sweep_for(ending=signal.SIGINT)
def test_an_interrupted_run_leaves_not_even_a_stubborn_daemon(served, ending):
    served.config(table("benchmark", "daemon,stubborn", run="sh -c 'echo >loading; sleep 900'"))
    command = [*TRIMTAB, "evaluate", "--profiles", "release"]
    with subprocess.Popen(command, cwd=served.root, stderr=subprocess.PIPE, text=True) as run:
        wait_for_lines(served.root / "loading", 1)
        [pid] = left_running(served.root)
        run.send_signal(ending)
        assert "Traceback" not in run.communicate()[1]
    with suppress(psutil.NoSuchProcess):
        psutil.Process(pid).wait(30 if ending == signal.SIGKILL else 0)


@pytest.mark.needs_compiler
@pytest.mark.parametrize("system", ["make", "cmake"])
@pytest.mark.sweep_for(system="cmake")
def test_an_adopted_build_trains_a_server_with_no_handler(tmp_path, programs, system):
    project = Project(tmp_path / "a 'b'")
    train = table("train", run="sh -c './ask 20000; exit 3'", exit_codes=[3]) + '[tests]\nrunner = "none"\n'
    {"make": samples.as_make, "cmake": Project.config}[system](serve(project, programs), train)
    adoption = project.run("adopt", "--profile", "pgo", "--json", "-").json
    assert (adoption["outcome"], adoption["verification"]["problems"]) == ("written", [])
    assert adoption["verification"]["artifacts"][0]["same_code"]
    assert left_running(project.root) == []


@pytest.mark.sweep
def test_a_server_on_another_machine_is_trained_there(served, tmp_path):
    (board := tmp_path / "board").mkdir()
    copies = f'push = "cp -r {{local}} {{remote}}"\npull = "cp -r {{remote}} {{local}}"\nfolder = "{board}"\n'
    runner = f'[runner]\nprefix = "sh -c"\n{copies}'
    served.config(table("train") + table("benchmark") + runner)
    assert served.build("pgo").built("pgo")["training"]["reached"] >= 3
    served.config(table("benchmark", "crashes") + runner)
    assert "The server ended during the load" in served.evaluate("lto", status=2).stderr
    assert not (served.root / "pids").exists()
    assert not any(board.iterdir())


@pytest.mark.sweep
def test_a_daemon_over_ssh(served, tmp_path, ssh_options):  # noqa: F811
    runner = {
        "prefix": f"ssh {ssh_options} board",
        "push": f"scp {ssh_options} -r {{local}} board:{{remote}}",
        "pull": f"scp {ssh_options} -r board:{{remote}} {{local}}",
        "folder": str(tmp_path / "board"),
    }
    keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in runner.items())
    load = f"sh -c './ask 20000 && cp pids {tmp_path}'"
    served.config(table("train", "daemon", run=load) + f"[runner]\n{keys}")
    assert served.build("pgo").built("pgo")["training"]["reached"] >= 3
    assert ((tmp_path / "pids").exists(), left_running(tmp_path)) == (True, [])


@pytest.mark.sweep
def test_history_times_a_server_and_asks_it_for_a_metric(served):
    served.config(
        table("benchmark", run="./ask 1 30", metric="cpu")
        + table("metric", run="./ask 1")
        + "[history]\nruns = 2\n"
    )
    for words in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        output_of("git", "-c", "user.name=T", "-c", "user.email=t@example.org", *words, cwd=served.root)
    points = {
        each["metric"]: each["value"]
        for each in served.run("history", "record", "--json", "-").json["points"]
    }
    assert points["metric/release/metric-1"] == 6
    assert points["time/release/benchmark-1"] > 0.025
    assert left_running(served.root) == []


@pytest.mark.sweep
def test_a_server_under_an_emulator(served):
    runner = '[runner]\nprefix = "qemu-aarch64 -L /usr/aarch64-linux-gnu"\n'
    served.config(table("train") + table("benchmark") + runner, compiler="aarch64-linux-gnu-gcc")
    profile = served.evaluate("pgo").built("pgo")
    assert profile["training"]["reached"] >= 3
    assert (profile["outputs"][0]["outcome"], profile["outputs"][0]["ran"]) == ("same", ["app"])


def loaded(folder, text):
    (folder / "trimtab.toml").write_text(text)
    return load_config(folder)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ('ready = "ping"', "has 'ready' but no 'server'"),
        ('server = ""', "A command is empty"),
        ('server = "app &"', "holds the shell's '&'"),
        ('server = "{biuld}/app"', "Unknown placeholder"),
        ("exit_codes = []", "exit_codes"),
        ("exit_codes = [-11]", "exit_codes"),
    ],
)
def test_bad_keys(tmp_path, keys, said):
    with pytest.raises(InputError, match=said):
        loaded(tmp_path, f'[[train]]\nrun = "load"\n{keys}\n')


def test_history_plans_a_benchmark_as_before_unless_it_has_the_new_keys(tmp_path):
    def plan(keys):
        return plan_parts(loaded(tmp_path, f'[[benchmark]]\nrun = "load"\n{keys}\n'))[-1].plan

    assert plan("") == "36a3702700bfe496"  # as stores of format 1 hold it
    assert len({plan(""), plan('server = "a"'), plan('server = "b"'), plan("exit_codes = [1]")}) == 4
