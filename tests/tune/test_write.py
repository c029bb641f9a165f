"""--write changes one table of the config, and nothing else."""

import tomllib

import pytest

from trimtab.base.config.load import load_config
from trimtab.base.errors import InputError
from trimtab.base.model.profile import Profile
from trimtab.workflows.tune.write import profile_text, write_profile

TUNED = Profile("tuned", {"opt": "z", "relr": True}, defines=('NAME="a b"',), cflags=("-I", "my folder"))
CONFIG = """# Café.
[project]
targets = [
  "app",  # the one that ships
]

[profile."tuned"]  # from last year
defines = [
  "OLD",
]
[profile.tuned.knobs]
opt = "2"

# Keep this one small.
[profile.tuned-down]
extends = "size"
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_earlier_winner_is_replaced_and_all_else_stays(tmp_path, encoding, line_end):
    (real := tmp_path / "real.toml").write_bytes(CONFIG.replace("\n", line_end).encode(encoding))
    real.chmod(0o640)
    (path := tmp_path / "trimtab.toml").symlink_to(real)
    write_profile(path, profile_text(TUNED))
    assert load_config(path).profiles["tuned"] == TUNED
    text, (before, _, after) = real.read_bytes().decode(encoding), CONFIG.partition('[profile."tuned"]')
    assert text.startswith(before.replace("\n", line_end))
    assert text.endswith(after[after.index("\n# Keep") :].replace("\n", line_end))
    assert (path.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    write_profile(path, profile_text(TUNED))
    assert real.read_bytes().decode(encoding) == text


@pytest.mark.parametrize("text", ["", "# Nothing yet", "[profile.size]\ndefines = ['A']"])
def test_a_new_table_goes_at_the_end(tmp_path, text):
    (path := tmp_path / "trimtab.toml").write_text(text)
    write_profile(path, profile_text(TUNED))
    assert path.read_text().startswith(text)
    assert tomllib.loads(path.read_text())["profile"]["tuned"]["knobs"] == TUNED.knobs


@pytest.mark.parametrize("text", ["profile = { size = {} }", "[profile]\ntuned = { extends = 'size' }"])
def test_a_file_that_it_would_spoil_is_left_alone(tmp_path, text):
    (path := tmp_path / "trimtab.toml").write_text(text)
    with pytest.raises(InputError, match="Copy it from the report"):
        write_profile(path, profile_text(TUNED))
    assert path.read_text() == text
