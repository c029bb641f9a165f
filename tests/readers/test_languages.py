"""A wrapper's words for its child's death are read, so they must not be translated."""

from types import SimpleNamespace

import pytest

from trimtab.base.config.load import load_config
from trimtab.measure.tests.runners import runner_for

# It picks its language as gettext does, so that no locale need be installed.
WRAPPER = """case ${LANGUAGE:-${LC_ALL:-$LANG}} in
  de*) echo Speicherzugriffsfehler;;
  *) echo Segmentation fault;;
esac
echo "LANGUAGE=$LANGUAGE"; exit 1
"""


def outcome_under(saved, monkeypatch, runner, variables, more=""):
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.setenv(name, variables.get(name, ""))
    folder = saved(WRAPPER, "wrapper").parent
    saved("check:\n\t@sh wrapper\n", "Makefile")
    saved("add_test(t sh wrapper)\n", "CTestTestfile.cmake")
    run = "run = 'sh wrapper'" * (runner == "command")
    config = load_config(saved(f"[tests]\nrunner = '{runner}'\n{run}\n{more}"))
    device = SimpleNamespace(test_prefix=lambda _: (), test_environment=lambda _: {})
    context = SimpleNamespace(config=config, device=device)
    builder = SimpleNamespace(
        context=context, default_runner="make", installs_for_python=False, test_environment=lambda _: {}
    )
    [outcome] = runner_for(builder, folder, folder / "log", {}).run_together(1).values()
    return outcome


@pytest.mark.parametrize("runner", ["command", "make", "ctest"])
@pytest.mark.parametrize("variables", [{"LANG": "de_DE.UTF-8"}, {"LANG": "C.UTF-8", "LANGUAGE": "de"}])
def test_a_childs_death_is_read_under_german(saved, monkeypatch, runner, variables):
    assert outcome_under(saved, monkeypatch, runner, variables).death.signal == "SIGSEGV"


def test_english_is_left_alone_and_the_config_has_the_last_word(saved, monkeypatch):
    assert "LANGUAGE=\n" in outcome_under(saved, monkeypatch, "command", {"LANG": "en_GB.UTF-8"}).output
    own = outcome_under(saved, monkeypatch, "command", {"LANG": "de"}, "env.LANGUAGE = 'fr'")
    assert "LANGUAGE=fr" in own.output
