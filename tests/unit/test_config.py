import tomllib

import pytest

from trimtab.base.config.commands import split_command
from trimtab.base.config.documents import toml_text
from trimtab.base.config.load import load_config
from trimtab.base.errors import InputError

EVERY_PUBLISHED_KEY = """
[project]
name = "tinyvm"
system = "cmake"
source = "."
compiler = "clang"
configure = ["-DFAST=ON"]
targets = ["tinyvm"]
scope = ["tinyvm"]
artifacts = ["tinyvm"]
[[train]]
run = "{build}/tinyvm 'train set.vm'"
[[benchmark]]
name = "held-out"
run = ["{build}/tinyvm", "{source}/bench.vm"]
metric = "cpu"
[tests]
runner = "ctest"
jobs = 2
expectations = "expectations.json"
[profile.tiny]
extends = "size"
defines = ["NO_LOGGING=1"]
[[budget]]
artifact = "tinyvm"
max = "700 KiB"
[footprint]
app = "minimal"
[footprint.axes.drivers]
cpu = ["-DWITH_GPU=OFF"]
"""


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "trimtab.toml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "trimtab.toml")

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_every_published_key_loads_however_it_was_saved(load, tmp_path, encoding, newline):
    config = load(EVERY_PUBLISHED_KEY.replace("\n", newline), encoding)
    assert config.training[0].argv == ("{build}/tinyvm", "train set.vm")
    bound = config.benchmarks[0].workload.bound(tmp_path / "b {source}", config.source)
    assert bound.argv == (f"{tmp_path}/b {{source}}/tinyvm", f"{tmp_path}/bench.vm")
    tiny = config.profiles["tiny"]
    assert (tiny.knobs["lto"], tiny.small, tiny.defines) == ("full", True, ("NO_LOGGING=1",))
    assert config.budgets[0].max == "700 KiB"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[project]\ntargts = []", "unknown key 'targts' in [project]. Did you mean 'targets'?"),
        ("[projet]", "Did you mean 'project'?"),
        ("[[benchmarks]]\nrun = 'x'", "Did you mean 'benchmark'?"),
        ("[[benchmark]]\nrun = 'x'\nmetrc = 'cpu'", "Did you mean 'metric'?"),
        ("[[benchmark]]\nrun = 'x'\nmetric = 'cpus'", "Did you mean 'cpu'?"),
        ("[profile.a]\ndefine = []", "in [profile.a]. Did you mean 'defines'?"),
        ("artifacts = []", "It belongs in [project]."),
        ("[train]\nrun = 'x'", "Write [[train]]"),
        ("[[train]]\nname = 'x'", "lacks the key run"),
        ("[project]\ntargets = 'app'", "'project.targets' is wrong. Expected a list, got text. Put it in"),
        ("[project\n", "line 1"),
        ("[project]\nsource = 'nowhere'", "does not exist"),
        ("[project]\nartifacts = ['../x']", "not in the build folder"),
        ("[profile.a]\nextends = 'sise'", "Did you mean 'size'?"),
        ("[profile.a]\nextends = 'b'\n[profile.b]\nextends = 'a'", "a -> b -> a"),
        ("[profile.'../a']", "can't name a profile"),
        ("[profile.release]", "would change the baseline"),
        ("[profile.a]\ntraining = 'x'", "uses no PGO"),
        ("[evaluate]\nprofiles = ['pog']", "Did you mean 'pgo'?"),
        ("[decision]\nsize_gain = 5", '"5%"'),
        ("[decision]\nsize_gain = 'much'", "not a percentage"),
        ("[timing]\nmax_rounds = 3", ">= 20"),
        ("[[train]]\nrun = '{biuld}/app'", "Did you mean {build}?"),
        ("[[train]]\nrun = 'app < input'", "sh -c"),
        ('[[train]]\nrun = "app \'x"', "Check its quotes"),
        ('[[train]]\nrun = ["a\\u0000"]', "NUL"),
        ("[[train]]\nrun = []", "empty"),
        ("[[benchmark]]\nrun = 'x'\nmask = ['(']", "not a regular expression"),
        ("[[benchmark]]\nname = 'a'\nrun = 'x'\n" * 2, "Two benchmarks"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(load, text, said):
    with pytest.raises(InputError) as raised:
        load(text)
    assert said in str(raised.value)
    assert "trimtab.toml" in raised.value.message


def test_additions_to_a_built_in_profile_reach_those_that_extend_it(load):
    config = load("[profile.size]\ndefines = ['-DA']\n[profile.tiny]\nextends = 'size'\ndefines = ['B=2']")
    assert config.profiles["tiny"].defines == ("A", "B=2")
    assert config.profiles["size-nolto"].defines == ("A",)
    assert config.profiles["lto"].defines == ()


def test_bolt_is_paired_with_the_same_build_without_it(load):
    config = load("[profile.mine]\nextends = 'bolt'\ncflags = ['-O2 -fno-plt', '-DA=b c']")
    assert config.without_bolt(config.profiles["bolt"]).name == "pgo"
    plain = config.without_bolt(config.profiles["mine"])
    assert (plain.name, plain.bolt, plain.cflags) == ("mine.nobolt", False, ("-O2", "-fno-plt", "-DA=b c"))


def test_thresholds_are_percentages(load):
    thresholds = load("[decision]\nspeed_gain = '2.5 %'\nprefer = 'size'").thresholds
    assert (thresholds.speed_gain, thresholds.size_gain, thresholds.prefer) == (0.025, 0.05, "size")


def test_quoted_shell_signs_are_arguments():
    assert split_command("""grep '|' "a > b" x=$HOME""") == ("grep", "|", "a > b", "x=$HOME")


def test_toml_is_written_as_people_write_it():
    profile = {"extends": "lto", "knobs": {"icf": "safe"}, "exclude": ["a.c", "b\x1b.c"]}
    text = toml_text({"profile": {"lto+": profile}})
    assert text.startswith('[profile."lto+"]\nextends = "lto"\nexclude = ["a.c", "b\\u001b.c"]\n')
    assert tomllib.loads(text) == {"profile": {"lto+": profile}}
    assert toml_text({"targets": ["a" * 50] * 2}).count("\n") == 3
