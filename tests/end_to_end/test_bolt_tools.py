"""Which of LLVM's tools BOLT's stage takes, and how it uses perf."""

import os
import shutil

import pytest
from support import TRAIN, output_of

from trimtab.base.errors import BuildError
from trimtab.base.model.platform import Platform
from trimtab.toolchain.bolt import Bolt
from trimtab.toolchain.compiler import Compiler
from trimtab.toolchain.programs import which
from trimtab.toolchain.strip import Stripper


def find(folder, monkeypatch, compiler, version, tools):
    """`tools` gives each one's version. Those with a folder are not on PATH."""
    for name, major in (tools | {"bin/merge-fdata": 19, "bin/llvm-objcopy": 19}).items():
        (path := folder / name).parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\necho 'LLVM version {major}.0.6'\n")
        path.chmod(0o755)
    monkeypatch.setenv("PATH", str(folder / "bin"))
    return Bolt.find(Compiler(folder / "bin" / compiler, compiler, version, Platform.of("x86_64-linux-gnu")))


@pytest.mark.parametrize(
    ("compiler", "plain", "wanted"),
    [("gcc", 15, "llvm-bolt-19"), ("gcc", 22, "llvm-bolt"), ("clang", None, "llvm-bolt-16")],
)
def test_only_clangs_version_chooses_a_bolt(tmp_path, monkeypatch, compiler, plain, wanted):
    tools = {"bin/llvm-bolt-16": 16, "bin/llvm-bolt-19": 19, "bin/llvm-strip": 19}
    tools |= {"bin/llvm-bolt": plain} if plain else {}
    assert find(tmp_path, monkeypatch, compiler, "16.1.0", tools).tool.name == wanted


@pytest.mark.parametrize(
    ("strips", "wanted"),
    [
        ({"bin/llvm-strip": 14, "bin/llvm-strip-22": 22}, "bin/llvm-strip-22"),
        ({"bin/llvm-strip": 22, "bin/llvm-strip-14": 14}, "bin/llvm-strip"),
        ({"own/llvm-strip": 16, "bin/llvm-strip-19": 19}, "bin/llvm-strip-19"),
        ({"own/llvm-strip": 19, "bin/llvm-strip-22": 22}, "own/llvm-strip"),
        ({"bin/llvm-strip": 14, "bin/llvm-strip-16": 16}, "bin/llvm-strip-16"),
    ],
)
def test_an_old_strip_is_the_last_choice(tmp_path, monkeypatch, strips, wanted):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/llvm-bolt-19").symlink_to(tmp_path / "own/llvm-bolt")
    assert (
        find(tmp_path, monkeypatch, "gcc", "12.2.0", {"own/llvm-bolt": 19} | strips).strip
        == tmp_path / wanted
    )


# Like the real one, it puts /usr/bin first on its command's PATH. It records nothing.
PERF = """#!/bin/sh
echo "$1" >>"$0.calls"
while [ "$1" != -- ]; do shift || exit; done
shift && PATH=/usr/bin:$PATH exec "$@"
"""


@pytest.mark.sweep
def test_perf_is_used_only_when_asked_for_and_leaves_the_path_alone(project, tmp_path, monkeypatch):
    project.write({"../tools/perf": PERF, "../tools/seq": '#!/bin/sh\nexec "$1/app" 20000\n'})
    assert shutil.which("seq", path="/usr/bin")  # which would fail on that argument
    monkeypatch.setenv("PATH", str(tmp_path / "tools"), prepend=os.pathsep)
    train = TRAIN.replace("{build}/app 20000", "sh -c 'seq {build}'")
    project.config(train)
    assert project.build("bolt").built("bolt")["bolt"][0]["sampling"] == "instrumentation"
    assert not (tmp_path / "tools/perf.calls").exists()

    project.config(train, branch_records=True)
    result = project.build("bolt")
    assert (tmp_path / "tools/perf.calls").read_text().split().count("record") == 2
    assert result.built("bolt")["bolt"][0]["sampling"] == "instrumentation"
    assert "perf gave no branch records" in result.stderr


@pytest.mark.sweep
@pytest.mark.needs_compiler
def test_what_an_old_strip_makes_of_bolts_output_does_not_ship(tmp_path):
    """Its sections are whole, but a segment's offset no longer agrees with its address."""
    linked, bolted, log = tmp_path / "linked", tmp_path / "bolted", tmp_path / "log"
    output_of("gcc", "-x", "c", "-", "-Wl,--emit-relocs", "-o", linked, input="int main(void) { return 0; }")
    output_of(which("llvm-bolt-19").resolve(), linked, "-o", bolted)
    new, old = (Stripper(which(f"llvm-strip-{n}"), which("llvm-objcopy-19")) for n in (19, 14))
    new.ship(bolted, tmp_path / "new", log, strip=True)
    output_of(tmp_path / "new")
    with pytest.raises(BuildError, match="Stripping corrupted bolted"):
        old.ship(bolted, tmp_path / "old", log, strip=True)
