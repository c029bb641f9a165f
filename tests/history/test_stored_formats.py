"""What users keep must open in every later release, so these fixtures are written out and never updated."""

import sqlite3
from contextlib import closing
from pathlib import Path

ONE, TWO = "1" * 40, "2" * 40
FILE = "file-7692c3ad3540bb803c020b3aee66cd8887123234ea0c6e7143c0add73ff431ed"
PACKED = "28B52FFD20031900006F6E65"
KEPT = f'[{{"metric":"size/release/app","path":"app","blob":"{FILE}","executable":true,'
KEPT += '"build_id":"4f","build_id_at":0}]'
METRICS = '[["size/release/app","bytes",true],["time/release/b","seconds",false]]'
SETTING = '{"toolchain":"GCC 12","options":"","machine":"a machine"}'

STORE_FORMAT_1 = f"""
PRAGMA application_id = 1953655149;
PRAGMA user_version = 1;
CREATE TABLE blobs (name TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE commits (id INTEGER PRIMARY KEY, revision TEXT NOT NULL UNIQUE, parent TEXT,
  time INTEGER NOT NULL, author TEXT NOT NULL, title TEXT NOT NULL);
CREATE TABLE layouts (id INTEGER PRIMARY KEY, json TEXT NOT NULL UNIQUE);
CREATE TABLE numbers (layout_id INTEGER NOT NULL REFERENCES layouts,
  commit_id INTEGER NOT NULL REFERENCES commits, setting_id INTEGER NOT NULL REFERENCES settings,
  json TEXT NOT NULL, PRIMARY KEY (layout_id, commit_id)) WITHOUT ROWID;
CREATE TABLE records (commit_id INTEGER NOT NULL REFERENCES commits, part TEXT NOT NULL,
  layout_id INTEGER NOT NULL REFERENCES layouts, plan TEXT NOT NULL, recorded REAL NOT NULL, gap TEXT,
  snapshots TEXT NOT NULL, files TEXT NOT NULL, PRIMARY KEY (commit_id, part));
CREATE TABLE settings (id INTEGER PRIMARY KEY, json TEXT NOT NULL UNIQUE);
CREATE INDEX gaps ON records (commit_id, part, gap) WHERE gap IS NOT NULL;
INSERT INTO blobs VALUES ('{FILE}', X'{PACKED}');
INSERT INTO commits VALUES (1, '{ONE}', NULL, 17, 'A', 'One'), (2, '{TWO}', '{ONE}', 18, 'A', 'Two');
INSERT INTO layouts VALUES (1, '{{"part":"size/release","metrics":{METRICS}}}'),
  (2, '{{"part":"size/release","metrics":[]}}');
INSERT INTO numbers VALUES (1, 1, 1, '[3.0,0.5]'), (2, 2, 1, '[]');
INSERT INTO records VALUES (1, 'size/release', 1, '', 1.0, NULL, '{{}}', '{KEPT}'),
  (2, 'size/release', 2, '', 1.0, 'It does not build.', '{{}}', '[]');
INSERT INTO settings VALUES (1, '{SETTING}');
"""
BRANCH_FORMAT_1 = {
    "trimtab-history.json": '{"format":1}',
    f"records/11/{ONE}/0123456789abcdef.json": f"""
        {{"commit":{{"revision":"{ONE}","parent":null,"time":17,"author":"A","title":"One"}},
        "part":"size/release","plan":"","recorded":1.0,"setting":{SETTING},"gap":null,
        "metrics":{METRICS},"values":[3.0,0.5],"snapshots":{{}},"files":{KEPT}}}""",
}


def check_contents(repo):
    shown = repo.history("show", "all").json
    assert [(each["revision"], each["value"]) for each in shown["points"]] == [(ONE, 3), (ONE, 0.5)]
    assert Path(repo.history("checkout", ONE).json["paths"][0]).read_text() == "One"
    return shown


def test_store_format_1_opens_and_imports(repo, tmp_path):
    repo.store.parent.mkdir(parents=True)
    with closing(sqlite3.connect(repo.store)) as database:
        database.executescript(STORE_FORMAT_1)
    assert check_contents(repo)["gaps"][0]["revision"] == TWO
    repo.history("import", repo.store.rename(tmp_path / "export.db"))
    assert check_contents(repo)["gaps"][0]["reason"] == "It does not build."


def test_branch_format_1_is_pulled_and_a_newer_one_is_refused(repo):
    repo.write(BRANCH_FORMAT_1)
    (repo.root / "blobs/ed").mkdir(parents=True)
    (repo.root / "blobs/ed" / FILE).write_bytes(bytes.fromhex(PACKED))
    repo.commit()
    repo.history("pull", "--branch", "main")
    check_contents(repo)
    repo.write({"trimtab-history.json": '{"format":2}'})
    repo.commit()
    assert "newer trimtab" in repo.history("pull", "--branch", "main", status=2).stderr
