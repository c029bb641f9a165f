"""Help, shell completion and the config's schema."""

import json
import re
import shlex
import tomllib
from pathlib import Path

import jsonschema
import pytest
from support import output_of, trimtab

from trimtab.cli.app import app
from trimtab.cli.main import dispatch

CHECKOUT = Path(__file__).parents[2]
BASH = """
source "$1"; shift
COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); COMP_LINE="$*"; COMP_POINT=${#COMP_LINE}
$(complete -p trimtab | sed 's/.*-F \\([^ ]*\\).*/\\1/') 2>/dev/null
printf '%s\\n' "${COMPREPLY[@]}"
"""
COMPLETIONS = [
    ("eval", ["evaluate"]),
    ("history ba", ["backfill"]),
    ("triage --bis", ["--bisect"]),
    ("size --source-f", ["--source-filter"]),
    ("init --system me", ["meson"]),
]


def commands(group, *path):
    for name in group:
        if not name.startswith("-"):
            yield (*path, name)
            yield from commands(group[name], *path, name)


@pytest.mark.parametrize("command", list(commands(app)), ids=" ".join)
def test_each_commands_help_has_an_example_that_it_accepts(command, capfd):
    assert dispatch([*command, "--help"]) == 0
    examples = re.findall(rf"^  trimtab ({' '.join(command)}\b[^>\n]*)", capfd.readouterr().out, re.MULTILINE)
    assert examples
    for words in map(shlex.split, examples):
        assert app.parse_args(words, exit_on_error=False)


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("completion")
    for shell in ("bash", "zsh", "fish"):
        (folder / shell).write_text(trimtab("completion", shell).stdout)
    return folder


@pytest.mark.parametrize(("typed", "offered"), COMPLETIONS)
def test_bash_and_fish_complete(scripts, typed, offered):
    assert output_of("bash", "-c", BASH, "-", scripts / "bash", "trimtab", *typed.split()).split() == offered
    fish = output_of("fish", "--no-config", "-c", f"source {scripts}/fish; complete -C 'trimtab {typed}'")
    assert [line.split("\t")[0] for line in fish.splitlines()][:1] == offered


def test_bash_completes_the_files_of_size(scripts):
    for typed in (["size"], ["size", "--debug-file"]):
        offered = output_of("bash", "-c", BASH, "-", scripts / "bash", "trimtab", *typed, scripts / "zs")
        assert offered.split() == [str(scripts / "zsh")]


def test_zsh_takes_its_script(scripts):
    (scripts / "_trimtab").write_text((scripts / "zsh").read_text())
    script = f"fpath+={scripts}; autoload -U compinit; compinit -u -D; autoload +X _trimtab"
    assert "--bisect" in output_of("zsh", "-f", "-c", f"{script}; which $_comps[trimtab]")


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(trimtab("schema").stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


def test_the_schema_takes_every_config_in_the_repository(validator):
    paths = [*CHECKOUT.glob("examples/*/*.toml"), CHECKOUT / "src/trimtab/demo/trimtab.toml"]
    assert len(paths) > 10
    for path in paths:
        validator.validate(tomllib.loads(path.read_text()))


@pytest.mark.parametrize(
    "text",
    [
        "project.artefacts = ['app']",
        "project.system = 'scons'",
        "project.jobs = 0",
        "benchmark = [{ name = 'no run' }]",
        "profile.mine.defines = 'NOT_A_LIST'",
        "footprint = { app = 'a', axes = 3 }",
    ],
)
def test_the_schema_refuses_what_trimtab_does(validator, text):
    assert not validator.is_valid(tomllib.loads(text))


def test_the_manual_names_every_key(validator):
    manual = "".join(path.read_text() for path in CHECKOUT.glob("docs/*.md"))
    tables = [validator.schema, *validator.schema["definitions"].values()]
    keys = {key for table in tables for key in table["properties"]}
    assert [key for key in keys if not re.search(rf"[`\[.]{key}[`\].]", manual)] == []
