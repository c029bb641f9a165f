"""What reports leave out, and that nothing gets a shell unasked."""

import json
import os
import subprocess
import zipfile
from urllib.parse import quote

import pytest
from support import TARGETS, TRAIN

from trimtab.base.process.redact import redact, reread_secrets
from trimtab.report.json import as_json

# Each has a core that no quoting changes.
PLANTED = {
    "CI_JOB_TOKEN": "glpat-PLANTED1aaaaaaaaaaaa",
    "DB_PASSWORD": "a<b&'PLANTED2\" \\é|*",
    "SIGNING_KEY": "-----BEGIN KEY-----\nPLANTED3bbbbbbbbbbbbbbbbbbbb\nPLANTED4cccccccc==\n-----END KEY-----",
    "PACKAGE_INDEX": "https://user:PLANTED5dddd@index.example.org/simple",
    "LICENCE": "PLANTED6-named-by-the-user",
}
TELL = (
    f'#!/bin/sh\nprintenv {" ".join(PLANTED)} >&2\nprintf "error: %s\\n" "$DB_PASSWORD $CI_JOB_TOKEN" >&2\n'
)


@pytest.fixture
def plant(monkeypatch):
    def plant(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        reread_secrets()

    yield plant
    reread_secrets()


def assert_clean(*texts):
    """Each must have had a secret to lose."""
    for text in texts:
        assert "PLANTED" not in text
        assert "{CI_JOB_TOKEN}" in text


def test_no_report_of_a_build_or_a_test_that_echoes_them_holds_one(project, plant, tmp_path):
    plant(**PLANTED, TRIMTAB_SECRETS="LICENCE")
    project.write(
        {"tell": TELL, "check": '#!/bin/sh\n"${0%/*}/tell"\ncase "$PWD" in */lto/*) exit 1;; esac\n'}
    )
    project.cmake(f"""{TARGETS}
        execute_process(COMMAND ${{CMAKE_SOURCE_DIR}}/tell)
        if(BROKEN)
          message(FATAL_ERROR "refused: $ENV{{CI_JOB_TOKEN}}")
        endif()
        enable_testing()
        add_test(NAME talks COMMAND ${{CMAKE_SOURCE_DIR}}/check)
        set_tests_properties(talks PROPERTIES ENVIRONMENT "GIVEN=$ENV{{CI_JOB_TOKEN}}")
    """)
    project.config(
        TRAIN + "[tests]\nreruns = 10\n[profile.broken]\nconfigure = ['-DBROKEN=1']", compiler="gcc"
    )
    result = project.evaluate("lto,broken,pgo")
    assert "PLANTED6" in (project.root / ".trimtab/profiles/lto/logs/build.log").read_text()
    reports = [path.read_text() for path in (project.root / ".trimtab/report").iterdir()]
    assert len(reports) == 3
    assert_clean(result.stdout, result.stderr, *reports)
    with zipfile.ZipFile(result.built("pgo")["training"]["path"]) as training:
        assert not any(b"PLANTED" in training.read(name) for name in training.namelist())

    forms = {f"--{form}": tmp_path / form for form in ("json", "markdown", "junit")}
    project.run("triage", "--profile", "lto", "--quick", *sum(forms.items(), ()), status=1)
    assert_clean(*(path.read_text() for path in forms.values()))
    (test,) = json.loads(forms["--json"].read_text())["tests"]
    assert "GIVEN=${CI_JOB_TOKEN}" in test["reproduce"]
    assert subprocess.run(test["reproduce"], shell=True, capture_output=True).returncode == 1

    adoption = project.run("adopt", "--profile", "pgo", "--no-verify", "--json", "-")
    assert "What was measured" in adoption.json["diff"]
    assert not any(b"PLANTED" in file[0] for file in project.files().values() if file)


def test_history_stores_none_and_a_renewed_one_is_no_change_of_options(repo, plant):
    repo.write({"tell": TELL + "exit 1\n"})
    repo.config('[[metric]]\nname = "talks"\nrun = "./tell"')
    for token in ("glpat-PLANTED1aaaaaaaaaaaa", "glpat-PLANTED1bbbbbbbbbbbb"):
        plant(**PLANTED | {"CI_JOB_TOKEN": token, "CFLAGS": f"-DUNUSED={token}"})
        repo.commit()
        repo.history("backfill", "HEAD")
    assert repo.history("show").json["marks"] == []
    repo.history("push")
    repo.history("dashboard")
    assert_clean(
        repo.store.read_text("latin-1"),
        repo.git("grep", "-I", "", "trimtab-history"),
        repo.store.with_name("dashboard").joinpath("data.js").read_text(),
    )


def test_a_secret_is_known_when_quoted_or_cut_short(plant):
    secret = "/correct/horse+battery'staple-0123456789"
    plant(API_KEY=secret, AUTH_HEADER="Bearer 0a1b2c3d4e5f6g")
    assert redact(f"?k={quote(secret, safe='')}&x") == "?k=${API_KEY}&x"
    assert redact(f"[{secret[:20]}... ...{secret[-15:]}] 0a1b2c3d4e5f6g") == "[***... ...***] ***"


def test_ordinary_values_and_the_shape_of_json_are_left_alone(plant, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ordinary = {
        "POSTGRES_PASSWORD": "postgres",
        "HAS_TOKEN": "true",
        "SSH_AUTH_SOCK": str(tmp_path / "gone"),
        "PROJECT_KEY": tmp_path.name,
        "GIT_AUTHOR_NAME": "A. N. Author",
        "TOKENIZERS_PARALLELISM": "not-at-all",
        "REPOSITORY": "ssh://git@example.org:22/a@b",
    }
    plant(**ordinary, PIN_SECRET="123456789012")
    result = {"bytes": 123456789012, "said": [*ordinary.values(), "123456789012"]}
    assert json.loads(as_json(result)) == result | {"said": [*ordinary.values(), "${PIN_SECRET}"]}


@pytest.mark.parametrize("runner", ["", "prefix = 'sh -c'\n{copies}"], ids=["here", "remote"])
def test_no_command_gets_a_shell_unasked(project, tmp_path, runner):
    """The runner takes a command line, as ssh does, so there each word must be quoted."""
    words = ["$(touch pwned)", "`touch pwned`", "; touch pwned", "*", "$HOME", "~", "a'b\"c\\"]
    check = f"""
        #include <stdio.h>
        #include <string.h>
        int main(int count, char **given) {{
          const char *words[] = {{{json.dumps(words)[1:-1]}}};
          if (count != 1 + {len(words)}) return 8;
          for (int i = 1; i < count; i++) if (strcmp(words[i - 1], given[i])) return 9;
          return puts("1") < 0;
        }}"""
    project.write({"main.c": check})
    run = f"run = {json.dumps(['{build}/app', *words])}\n"
    copies = (
        f"push = 'cp -r {{local}} {{remote}}'\npull = 'cp -r {{remote}} {{local}}'\nfolder = '{tmp_path}'"
    )
    tables = "".join(
        f"{table}\n{run}" for table in ("[[train]]", "[[benchmark]]", "[tests]\nrunner = 'command'")
    )
    project.config(tables + (runner and f"[runner]\n{runner.format(copies=copies)}"), compiler="gcc")
    assert project.evaluate("pgo").built("pgo")["tests"]["passed"] == 1
    assert not any("pwned" in names for _, _, names in os.walk(tmp_path))
