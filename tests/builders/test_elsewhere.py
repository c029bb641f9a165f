"""Cross builds, and workloads that run under a prefix or on another machine."""

import json
import os
import shlex
from pathlib import Path

import pytest
import samples
from support import BENCHMARK, TARGETS, TRAIN, Project, output_of

TESTED = TARGETS + "enable_testing()\nadd_test(NAME runs COMMAND app 3)\n"
QEMU = '[runner]\nprefix = "qemu-aarch64 -L /usr/aarch64-linux-gnu"\n'
ARM = "aarch64-linux-gnu-gcc"


def assert_emulated(profile):
    [comparison] = profile["comparisons"]
    assert (comparison["emulated"], comparison["outcome"]) == (True, "inconclusive")
    assert "no evidence of speed" in profile["why"]
    assert profile["decision"] != "ship"


@pytest.mark.parametrize("system", ["cmake", "meson", "make"])
@pytest.mark.sweep_for(system="meson")
@pytest.mark.sweep_for(system="make")
def test_an_aarch64_build_trains_and_is_tested_under_qemu(project, system):
    project.cmake(TESTED)
    tests = '[tests]\nrunner = "command"\nrun = "{build}/app 3"\n' if system == "make" else ""
    convert = {"cmake": Project.config, "meson": samples.as_meson, "make": samples.as_make}[system]
    convert(project, samples.WORKLOADS + QEMU + tests, compiler=ARM)
    result = project.evaluate("size,bolt" if system == "cmake" else "pgo")
    assert "AArch64" in output_of("readelf", "-h", result.shipped("pgo"))
    assert result["pgo"]["training"]["reached"] >= 3
    assert result["pgo"]["tests"]["passed"] == result["pgo"]["tests"]["total"] > 0
    assert_emulated(result["pgo"])
    assert "no [runner]" in result.json["time_shares"][0]["problem"]
    if system == "cmake":
        assert result.built("size")["tests"]["passed"] == 1
        assert (result["bolt"]["status"], "runtime for aarch64" in result["bolt"]["reason"]) == (
            "skipped",
            True,
        )
        assert "emulated: no evidence" in Path(result.json["report"]).with_name("report.md").read_text()


def test_with_no_runner_a_cross_build_is_weighed_and_says_what_running_needs(project):
    project.cmake(TESTED)
    project.config(compiler=ARM)
    assert project.evaluate("lto").built("lto")["tests"] is None
    project.config(BENCHMARK, compiler=ARM)
    assert 'prefix = "qemu-aarch64 -L /usr/aarch64-linux-gnu"' in project.evaluate("lto", status=2).stderr


def test_counts_come_back_from_an_emulator_with_a_folder_of_its_own(project, tmp_path):
    (board := tmp_path / "board").mkdir()
    copies = f'push = "cp -r {{local}} {{remote}}"\npull = "cp -r {{remote}} {{local}}"\nfolder = "{board}"\n'
    project.config(TRAIN + QEMU + copies, compiler=ARM)
    assert project.build("pgo").built("pgo")["training"]["reached"] >= 3
    assert not any(board.iterdir())


@pytest.fixture
def ssh_options(tmp_path):
    """A real server, started for each connection over a pipe."""
    for name in ("host", "user"):
        output_of("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name)
    (tmp_path / "sshd_config").write_text(
        f"HostKey {tmp_path}/host\nAuthorizedKeysFile {tmp_path}/user.pub\nStrictModes no\nUsePAM yes\n"
        "KexAlgorithms curve25519-sha256\nSubsystem sftp internal-sftp\n"
    )
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    (tmp_path / "ssh_config").write_text(
        f"ProxyCommand /usr/sbin/sshd -i -f {tmp_path}/sshd_config\nIdentityFile {tmp_path}/user\n"
        f"UserKnownHostsFile {tmp_path}/known\nStrictHostKeyChecking accept-new\n"
        "BatchMode yes\nLogLevel error\n"
    )
    return f"-F {shlex.quote(str(tmp_path / 'ssh_config'))}"


@pytest.mark.sweep
def test_everything_runs_over_ssh(project, tmp_path, ssh_options):
    board = tmp_path / "the board"
    project.cmake(TESTED.replace("STATIC", "SHARED"))
    main = (project.root / "main.c").read_text()
    # It fails unless it, its library and its input are all the board's copies.
    guard = """  Dl_info library; char input[4096];
      dladdr(dlsym(RTLD_DEFAULT, "step"), &library);
      if (!strstr(words[0], "the board") || !strstr(library.dli_fname, "the board")) return 7;
      if (count > 2 && !(realpath(words[2], input) && strstr(input, "the board"))) return 8;
    """
    headers = "#define _GNU_SOURCE\n#include <dlfcn.h>\n#include <string.h>\n"
    project.write(
        {"main.c": headers + main.replace("  if (count > 5)", guard + "if (count > 5)"), "in put": ""}
    )
    runner = {
        "prefix": f"ssh {ssh_options} board",
        "push": f"scp {ssh_options} -r {{local}} board:{{remote}}",
        "pull": f"scp {ssh_options} -r board:{{remote}} {{local}}",
        "folder": str(board),
    }
    table = "[runner]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in runner.items())
    project.config(
        TRAIN.replace("20000", "20000 'in put'") + BENCHMARK + table, artifacts=["app", "libcore.so"]
    )
    result = project.evaluate("bolt")
    assert result.built("pgo")["training"]["reached"] >= 3
    assert [each["name"] for each in result.built("bolt")["bolt"]] == ["app", "libcore.so"]
    assert result["bolt"]["tests"]["passed"] == 1
    assert [each["emulated"] for each in result["bolt"]["comparisons"]] == [False]
    assert not any(board.iterdir())


@pytest.mark.parametrize(
    ("table", "status", "said"),
    [
        ('prefix = "qemu-nonesuch"', 3, "apt install qemu-user"),
        ('prefix = "ssh board"', 2, "needs a 'push' command"),
        ('prefix = "env"\npush = "cp -r {local} {remote}"', 2, "needs a 'pull' command"),
        (
            'prefix = "sh -c"\npush = "false {local} {remote}"\npull = "x {local} {remote}"',
            2,
            "runner's 'push'",
        ),
    ],
)
def test_a_wrong_runner(project, tmp_path, table, status, said):
    project.config(f'{BENCHMARK}[runner]\n{table}\nfolder = "{tmp_path}"\n')
    assert said in project.evaluate("lto", status=status).stderr
