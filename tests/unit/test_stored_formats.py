"""What users keep must open in every later release, so these fixtures are written out and never updated."""

import zipfile

import pytest
import zstandard

from trimtab import api
from trimtab.base.errors import InputError
from trimtab.base.store.stages import StageCache
from trimtab.base.store.workdir import open_workdir
from trimtab.build.saved_training import read_manifest, unpack_training

TRAINING_FORMAT_1 = """{"format":1,"project":"p","family":"clang","compiler_version":"19.1.7","small":false,
"functions":10,"reached":4,"unmatched":["a.c:f"]}"""

SNAPSHOT_FORMAT_1 = rb"""{"packed":false,"filesize":[64,100,30,0],"vmsize":[0,100,30,4096],"unpacked":null,
"columns":{"inputfiles":{"names":["app"],"steps":[0,0,0,0]},
"armembers":{"names":["[None]"],"steps":[0,0,0,0]},
"archs":{"names":["x86_64"],"steps":[0,0,0,0]},
"segments":{"names":["[Unmapped]","LOAD #0 [RWX]"],"steps":[2,2,0,0]},
"sections":{"names":["[Unmapped]",".text",".rodata",".bss"],"steps":[2,2,4,4]},
"units":{"names":["[Unmapped]","a.c\u0000/src"],"steps":[2,2,1,-1]},
"rawsymbols":{"names":["[Unmapped]","_Z4worki","zeros"],"steps":[2,2,1,3]}},"notes":["app: a note."]}"""


def training_file(path, manifest=TRAINING_FORMAT_1, member="counts/merged.profdata"):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", manifest)
        archive.writestr(member, "counts")
    return path


def test_training_format_1_opens(tmp_path):
    path = training_file(tmp_path / "t.zip")
    manifest = read_manifest(path)
    unpack_training(path, tmp_path / "out")
    assert (manifest.family, manifest.reached, manifest.unmatched) == ("clang", 4, ["a.c:f"])
    assert (tmp_path / "out/counts/merged.profdata").read_text() == "counts"


def test_a_training_file_that_is_newer_cut_short_or_absent_is_refused(tmp_path):
    with pytest.raises(InputError, match="newer trimtab"):
        read_manifest(training_file(tmp_path / "new.zip", '{"format": 2}'))
    (tmp_path / "cut.zip").write_bytes(training_file(tmp_path / "whole.zip").read_bytes()[:-30])
    with pytest.raises(InputError, match="not a whole training file"):
        read_manifest(tmp_path / "cut.zip")
    with pytest.raises(InputError, match="--save-training"):
        read_manifest(tmp_path / "absent.zip")


def test_a_training_file_cannot_write_outside_its_folder(tmp_path):
    with pytest.raises(InputError, match="holds the path"):
        unpack_training(training_file(tmp_path / "t.zip", member="../escaped"), tmp_path / "out")
    assert not (tmp_path / "escaped").exists()


def test_size_snapshot_format_1_opens_and_a_newer_one_is_refused(tmp_path):
    path = tmp_path / "app.size"
    path.write_bytes(b"trimtab size snapshot 1\n" + zstandard.compress(SNAPSHOT_FORMAT_1))
    report = api.size(path, sources="compileunits,symbols")
    assert (report.filesize, report.vmsize, report.coverage.unknown) == (194, 4226, 64)
    assert report.rows[0].name == "a.c"
    assert [(row.name, row.filesize, row.inferred_filesize) for row in report.rows[0].children] == [
        ("zeros", 0, 0),
        ("work()", 130, 30),
    ]
    assert api.size(path, sources="directories").rows[0].name == "/src/"
    path.write_bytes(b"trimtab size snapshot 2\n")
    with pytest.raises(InputError, match="newer trimtab"):
        api.size(path)


def test_work_folder_format_1_opens_and_a_newer_one_is_refused(tmp_path):
    (tmp_path / "profiles").mkdir()
    (tmp_path / "trimtab-workdir.json").write_text('{"format":1}')
    with open_workdir(tmp_path) as workdir:
        assert workdir.profile("lto") == tmp_path / "profiles/lto"
    (tmp_path / "trimtab-workdir.json").write_text('{"format":2}')
    with pytest.raises(InputError, match="newer trimtab"), open_workdir(tmp_path):
        pass


def test_a_folder_of_the_users_is_not_taken_over(tmp_path):
    (tmp_path / "scratch").mkdir()
    with pytest.raises(InputError, match="did not make it"), open_workdir(tmp_path):
        pass
    assert [path.name for path in tmp_path.iterdir()] == ["scratch"]


def test_a_work_folder_serves_one_run_at_a_time(tmp_path):
    with (
        open_workdir(tmp_path),
        pytest.raises(InputError, match="Another trimtab run"),
        open_workdir(tmp_path),
    ):
        pass


def test_a_stage_record_serves_only_its_own_key_and_only_whole(tmp_path):
    cache = StageCache(tmp_path)
    cache.save("build", "key", [1, 2])
    assert (cache.load("build", "key", list[int]), cache.load("build", "other", list[int])) == ([1, 2], None)
    (tmp_path / "build.json").write_text('{"format":1,"rel')
    assert cache.load("build", "key", list[int]) is None
