import sys

import clock
import pytest
from support import output_of, trimtab

from trimtab.base.model.progress import Progress
from trimtab.base.model.timing import TimingLimits
from trimtab.base.model.workload import Workload
from trimtab.base.process.stopwatch import Stopwatch
from trimtab.base.stats.sequential import is_settled
from trimtab.measure.timing.paired import PairedBenchmark, run_paired
from trimtab.measure.timing.rounds import Candidate, Rounds


def compare(*arguments, **options):
    return trimtab("compare", *arguments, "--max-rounds", 20, "--json", "-", **options)


@pytest.mark.usefixtures("fake_clock")
def test_a_command_that_takes_longer_by_the_wall_clock_is_slower():
    result = compare(clock.command(2), clock.command(200)).json
    [comparison], wall = result["comparisons"], result["measurements"][1]["wall"]
    assert (comparison["name"], comparison["outcome"], comparison["rounds"]) == (
        clock.command(200),
        "slower",
        20,
    )
    assert 1 < comparison["low"] <= comparison["ratio"] <= comparison["high"]
    assert comparison["ratio"] == pytest.approx(100, rel=0.01)
    assert 0.2 <= wall["median"] <= wall["p95"] < 0.201


def test_waiting_counts_by_the_wall_clock_and_not_as_processor_time(tmp_path):
    """Both hold at any speed: a sleep is never short, and one thread can't be busy while it sleeps."""
    with Stopwatch(tmp_path) as stopwatch:
        sample = stopwatch.time(Workload(("sleep", "0.2"), tmp_path), {})
    assert sample.finished.seconds >= 0.2
    assert sample.cpu < sample.finished.seconds - 0.1


def test_peak_memory_is_the_programs_own_and_not_trimtabs():
    small, large = compare("true", f"{sys.executable} -S -c 'b\"x\" * (60 << 20)'").json["measurements"]
    assert small["peak_bytes"] < 5 << 20
    assert 60 << 20 < large["peak_bytes"] < 90 << 20


def test_every_round_runs_each_command_once_in_changing_order(tmp_path):
    compare(*(f"sh -c 'printf {letter} >> order'" for letter in "abc"), cwd=tmp_path)
    order = (tmp_path / "order").read_text()
    rounds = [order[start : start + 3] for start in range(3, len(order), 3)]  # the first is the warm-up
    assert [sorted(each) for each in rounds] == [["a", "b", "c"]] * 20
    assert len(set(rounds)) > 2


def test_arguments_reach_the_program_untouched(tmp_path):
    command = """sh -c 'printf "%s|" "$@" > seen' sh '$(touch x)' '*' 'a  b' '' '"'"""
    compare(command, "true", cwd=tmp_path)
    assert (tmp_path / "seen").read_text() == '$(touch x)|*|a  b||"|'


@pytest.mark.needs_compiler
def test_programs_run_from_fresh_copies_that_still_find_their_libraries(tmp_path):
    source = r"""
        #include <stdio.h>
        #include <sys/stat.h>
        int one(void);
        int main(void) {
          struct stat me;
          stat("/proc/self/exe", &me);
          fprintf(fopen("copies", "a"), "%ld.%ld\n", (long)me.st_ctim.tv_sec, me.st_ctim.tv_nsec);
          return !one();
        }
    """
    for name in ("a", "b"):
        for folder in ("bin", "lib"):
            (tmp_path / name / folder).mkdir(parents=True)
        build = ["gcc", "-xc", "-", "-xnone", "-o"]
        output_of(
            *build, f"{name}/lib/libone.so", "-shared", input="int one(void) { return 1; }", cwd=tmp_path
        )
        output_of(
            *build,
            f"{name}/bin/app",
            f"-L{name}/lib",
            "-lone",
            "-Wl,-rpath,$ORIGIN/../lib",
            input=source,
            cwd=tmp_path,
        )
    compare("a/bin/app", "b/bin/app", "--in-place", cwd=tmp_path)
    assert len(set((tmp_path / "copies").read_text().split())) <= 2
    compare("a/bin/app", "b/bin/app", cwd=tmp_path)
    assert len(set((tmp_path / "copies").read_text().split())) > 10


@pytest.mark.parametrize(
    ("start", "step", "boundaries", "outcome", "rounds"),
    [(40, 1, (), "faster", 20), (40, 1, (0.49,), "faster", 160), (72, 3, (), "inconclusive", 160)],
)
def test_rounds_stop_at_the_first_look_that_settles_them(tmp_path, start, step, boundaries, outcome, rounds):
    (tmp_path / "report").write_text(
        'n=$(cat "$1" 2>/dev/null || echo 0); echo $((n + 1)) > "$1"; t=$(($2 + n * 7 % 20 * $3))\n'
        """printf '{"benchmarks": [{"name": "x", "real_time": %d, "cpu_time": 1}]}' $t\n"""
    )
    candidates = [
        Candidate(name, Workload(("sh", "report", name, *map(str, plan)), tmp_path))
        for name, plan in (("base", (100, 0)), ("other", (start, step)))
    ]
    race = PairedBenchmark(
        "b",
        "wall",
        candidates,
        [("other", "base")],
        is_settled=lambda _, found: is_settled(found, boundaries),
    )
    with Stopwatch(tmp_path) as stopwatch:
        [[found]] = run_paired(
            race, Rounds(stopwatch, "google-benchmark"), TimingLimits(), Progress()
        ).values()
    assert (found.outcome, found.rounds) == (outcome, rounds)
    assert ("rounds would settle it" in (found.advice or "")) == (outcome == "inconclusive")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["true"], "two or more"),
        (["true", "false"], "`false` exited with status 1"),
        (["true", "no-such-program"], "was not found"),
        (["true", "sh -c 'kill -SEGV $$'"], "died of SIGSEGV"),
        (["true", "sleep 600", "--timeout", "0.5"], "did not finish in 0.5 s"),
        (["true", "echo a | cat"], "sh -c"),
        (["true", "true", "--metric", "speed"], "wall"),
        (["true", "true", "--max-rounds", "2"], "from 20 to 1000"),
        (["true", "true", "--format", "google-benchmark"], "not Google Benchmark JSON"),
    ],
)
def test_bad_commands_are_refused(arguments, said):
    assert said in trimtab("compare", *arguments, status=2).stderr
