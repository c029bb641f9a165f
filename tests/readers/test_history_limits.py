"""History that comes from elsewhere: an export, and a branch."""

import sqlite3
from contextlib import closing

import msgspec
import pytest
from history.records import made, store_with
from support import output_of

from trimtab.base.errors import InputError
from trimtab.workflows.history.git import branch
from trimtab.workflows.history.store import blobs
from trimtab.workflows.history.store.store import open_store
from trimtab.workflows.history.store.transfer import import_files

RECORD = made(1, {"size/a": 5})


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (f"""UPDATE settings SET json = '{{"x": {"[" * 100_000}'""", "is damaged"),
        (
            "DROP TABLE blobs; CREATE VIEW blobs AS WITH RECURSIVE n(name, data) AS"
            " (SELECT 1, 1 UNION ALL SELECT 1, 1 FROM n) SELECT * FROM n",
            "not a history",
        ),
    ],
    ids=["deep", "endless"],
)
def test_an_export(tmp_path, damage, said):
    ours, theirs = (store_with(tmp_path / name, [RECORD]) for name in ("ours", "theirs"))
    with closing(sqlite3.connect(theirs)) as database:
        database.executescript(damage)
    with open_store(ours) as store, pytest.raises(InputError, match=said):
        import_files(store, [theirs])


def test_a_kept_file(monkeypatch):
    name, packed = blobs.blob_name("file", bytes(1000)), blobs.pack_file(bytes(1000))
    monkeypatch.setattr(blobs, "_LARGEST_UNPACKED", 1000)
    blobs.check_blob(name, packed)
    for most, data in [(999, packed), (1000, packed[:-1])]:
        monkeypatch.setattr(blobs, "_LARGEST_UNPACKED", most)
        with pytest.raises(InputError, match="is damaged"):
            blobs.check_blob(name, data)


def test_a_record_on_the_branch(tmp_path, monkeypatch):
    output_of("git", "init", "--quiet", tmp_path)
    kept, size = branch.Branch.of(tmp_path, None, "kept"), len(msgspec.json.encode(RECORD))
    with open_store(store_with(tmp_path / "ours", [RECORD])) as store:
        kept.push(store, binaries=False)
    with open_store(tmp_path / "theirs", create=True) as store:
        monkeypatch.setattr(branch, "LARGEST_RECORD", size)
        assert kept.pull(store).records == 1
        monkeypatch.setattr(branch, "LARGEST_RECORD", size - 1)
        with pytest.raises(InputError, match="over the limit"):
            kept.pull(store)
