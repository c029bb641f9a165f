"""`trimtab.api`: a function for each command, which gives that command's JSON and prints nothing."""

import inspect
import io
import re
import sys
from contextlib import contextmanager
from pathlib import Path

import msgspec
import pytest
from history.repositories import SIZE, Repository
from support import TRAIN, output_of, trimtab

from trimtab import api
from trimtab.cli.app import app
from trimtab.cli.main import dispatch

RENDERING = {"help", "json", "markdown", "html", "csv", "top"}
RENAMED = {"option": "options", "try": "try_"}


def commands(group, *path):
    names = [name for name in group if not name.startswith("-")]
    return [each for name in names for each in commands(group[name], *path, name)] if names else [path]


def as_json(result):
    return msgspec.json.decode(msgspec.json.encode(result))


class Listener(api.Progress):
    def __init__(self):
        self.titles = []

    @contextmanager
    def step(self, title):
        self.titles.append(title)
        with super().step(title) as step:
            yield step


@pytest.fixture
def here(project, monkeypatch, capfd):
    """A project in the current folder. Nothing may be printed while the test runs."""
    project.config(compiler="gcc")
    monkeypatch.chdir(project.root)
    yield project
    assert capfd.readouterr() == ("", "")


@pytest.fixture
def repo(tmp_path, monkeypatch, capfd):
    monkeypatch.delenv("GITHUB_BASE_REF", raising=False)
    repo = Repository(tmp_path / "repo")
    monkeypatch.chdir(repo.root)
    yield repo
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("command", [each for each in commands(app) if each != ("completion",)], ids=" ".join)
def test_each_command_has_a_function_with_its_options(command, capfd, monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
    assert dispatch([*command, "--help"]) == 0
    text = capfd.readouterr().out
    assert "_".join(command) in api.__all__
    signature = inspect.signature(getattr(api, "_".join(command)))
    if command != ("schema",):
        assert "--json" in text
        assert signature.return_annotation.__name__ in api.__all__
    if command != ("size",):  # its options are spelled as Bloaty's are
        taken = {*signature.parameters, *RENDERING}
        taken |= set(api.history.Keywords.__annotations__) if "common" in taken else set()
        for option in re.findall(r"^│ [ *]*(?:[A-Z]+ )?--(?:no-)?([\w-]+)", text, re.MULTILINE):
            name = RENAMED.get(option, option.replace("-", "_"))
            assert {name, f"{name}s"} & taken, option


def test_importing_it_loads_no_workflow_and_no_numpy():
    loaded = output_of(sys.executable, "-c", "import sys, trimtab.api; print(*sys.modules)").split()
    assert "trimtab.api.history" in loaded
    slow = r"numpy|rich|trimtab\.(build|systems|measure|workflows\.(?!configuration|project_inputs))"
    assert [name for name in loaded if re.match(slow, name)] == []


def test_with_no_config_it_is_inferred(here):
    Path("trimtab.toml").unlink()
    listener = Listener()
    evaluation = api.evaluate(profiles=["lto"], compiler="gcc", progress=listener)
    assert evaluation.config_inferred
    assert [each.status for each in evaluation.profiles] == ["built", "built"]
    assert "lto: build" in listener.titles
    [built] = api.build(profiles="lto", compiler="gcc").profiles
    assert built.artifacts == evaluation.profiles[1].artifacts
    assert not Path("trimtab.toml").exists()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: api.evaluate("trimtab.toml"), r"There is no .*trimtab\.toml"),
        (lambda: api.build("other.toml", profiles=["lto"]), r"There is no .*other\.toml"),
        (lambda: api.triage(profile="lto"), r"There is no .*trimtab\.toml"),
        (lambda: api.history_record(), r"There is no .*trimtab\.toml"),
        (lambda: api.history_show(config="other.toml"), r"There is no .*other\.toml"),
        (lambda: api.clean("other.toml"), r"There is no other\.toml"),
        (lambda: api.clean(workdir="."), "is not a work folder"),
        (lambda: api.init(system="scons"), "scons"),
        (lambda: api.demo(profiles="ltoo", compiler="gcc"), "Did you mean 'lto'"),
        (lambda: api.triage(profile="lto", jobs=0), "'jobs' can't be 0"),
        (lambda: api.triage(profile="lto", reruns=9), "Give 10 or more"),
        (lambda: api.history_show(last=0), "'last' can't be 0"),
        (lambda: api.history_dashboard(last=-1), "'last' can't be -1"),
        (lambda: api.history_backfill("HEAD", last=0), "'last' can't be 0"),
        (lambda: api.history_backfill("HEAD", metric=SIZE), "goes with --bisect"),
        (lambda: api.history_gc(keep=-1), "'keep' can't be -1"),
        (lambda: api.history_export("main.c/history.db"), "Can't write the file"),
        (lambda: api.compare("true", "true", format="gbench"), "There is no format 'gbench'"),
        (lambda: api.rank("a.npy", layout="stak"), "Did you mean 'stack'"),
        (lambda: api.rank("a.onnx", runtime="tvm"), "There is no runtime 'tvm'"),
        (lambda: api.rank("a.onnx", keep=0.5), "Add --try"),
        (lambda: api.rank("a.onnx", try_=True, write_model="a.onnx"), "is an input"),
    ],
)
def test_bad_input_is_refused_before_any_build(here, call, message):
    Path("trimtab.toml").unlink()
    with pytest.raises(api.TrimtabError, match=message):
        call()
    assert not Path(".trimtab/profiles").exists()


def test_init_writes_the_config_and_clean_frees_its_builds(here):
    Path("trimtab.toml").unlink()
    looked = api.init(options=["-DFAST=ON"], compiler="gcc", dry_run=True)
    assert (looked.system, looked.configure, looked.written) == ("cmake", ["-DFAST=ON"], False)
    assert api.init(compiler="gcc").text == Path("trimtab.toml").read_text()
    folder = Path(api.build(profiles="release").profiles[0].build)
    assert as_json(api.clean(dry_run=True)) == here.run("clean", "--dry-run", "--json", "-").json
    assert folder.exists()
    assert api.clean().freed_bytes > 0
    assert not folder.exists()


def test_a_training_is_saved_and_used(here):
    here.config(TRAIN, compiler="gcc")
    assert not api.build(profiles="pgo", save_training="saved").profiles[0].training.reused
    here.config(compiler="gcc")
    copy = io.BytesIO()
    assert api.build(profiles="pgo", use_training="saved", save_training=copy).profiles[0].training.reused
    assert copy.getvalue() == Path("saved").read_bytes()


def test_triage_runs_the_tests_named_and_spares_the_expectations(here):
    tests = "enable_testing()\nadd_test(NAME one COMMAND app)\nadd_test(NAME two COMMAND app)\n"
    here.cmake(f"add_executable(app main.c core.c)\n{tests}")
    here.config('[tests]\nexpectations = "expected.json"', compiler="gcc")
    here.write({"expected.json": "{}"})
    with pytest.raises(api.TrimtabError, match="is an input"):
        api.triage(profile="lto", will_write="expected.json")
    assert api.triage(profile="lto", tests="two", jobs=1, junit="junit.xml").total == 1
    assert re.findall(r'<testcase name="(\w+)"', Path("junit.xml").read_text()) == ["two"]


def test_adopt_shows_its_patch(here):
    before = here.files()
    adoption = api.adopt(profile="lto", dry_run=True, force=True)
    assert adoption.outcome == "dry-run"
    assert "OptimizationProfile.cmake" in adoption.diff
    assert here.files() == before


def test_footprint_weighs_the_cells_named(here):
    here.config('[footprint]\napp = "app"\nprofiles = ["release", "size"]', compiler="gcc")
    [cell] = api.footprint(cells="*/size").cells
    assert (cell.profile, cell.status) == ("size", "built")


def test_doctor_checks_the_compiler_named(here):
    assert [each.family for each in api.doctor(compiler="gcc").compilers] == ["gcc"]


def test_schema_is_what_the_command_prints():
    assert as_json(api.schema()) == trimtab("schema").json


def test_size_reads_custom_sources(here):
    rule = 'rewrite { pattern: "^" replacement: "one" }'
    here.write({"a.bloaty": f'custom_data_source {{ name: "all" base_data_source: "sections" {rule} }}'})
    report = api.size(sys.executable, sources="all", bloaty_configs="a.bloaty")
    assert [row.name for row in report.rows] == ["one"]


def test_history_is_recorded_read_and_moved(repo, tmp_path):
    first, second = repo.commits(4, 64)
    assert [each.revision for each in api.history_record().revisions] == [second]
    filled = api.history_backfill("HEAD", last=2)
    assert ([each.revision for each in filled.revisions], filled.skipped) == ([first], 1)

    shown = api.history_show(metrics=SIZE)
    assert as_json(shown) == repo.history("show", "--metric", SIZE).json
    [step], [diff] = shown.changes, api.history_diff(first, sources=["symbols"]).diffs
    assert (diff.before, diff.after, diff.report.rows[0].name) == (step.before, step.after, "table")
    [kept] = api.history_checkout(first, "app", output=tmp_path / "old").paths
    assert Path(kept).stat().st_size == step.before
    assert api.history_dashboard(output=tmp_path / "site").paths == [str(tmp_path / "site/index.html")]

    repo.config('[[budget]]\nartifact = "app"\nmax_growth = "1%"')
    gate = api.history_check(base=first)
    assert not gate.passed
    assert "app" in Path(gate.report).read_text()

    records = api.history_export(tmp_path / "all.db", binaries=False).records
    assert api.history_import(tmp_path / "all.db", store=tmp_path / "imported.db").records == records == 2
    assert api.history_push(remote=".").records == records
    assert api.history_pull(remote=".", store=tmp_path / "pulled.db").records == records
    assert api.history_show(store=tmp_path / "pulled.db").changes == api.history_show().changes


def test_history_gc_lets_binaries_go(repo):
    repo.commit()
    api.history_record()
    assert api.history_gc(keep=0, dry_run=True).blobs == api.history_gc(keep=0).blobs > 0
    with pytest.raises(api.TrimtabError, match="removed by gc"):
        api.history_checkout("HEAD")
