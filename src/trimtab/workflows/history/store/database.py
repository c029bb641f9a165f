"""Opens the store's SQLite file, and turns SQLite's failures into trimtab's."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from trimtab.base.errors import DiskFullError, InputError

VERSION = 1

_APPLICATION_ID = int.from_bytes(b"trim")
_WAIT_SECONDS = 600
# A row holds all the numbers of one part, in its layout's order. So a long history is read in a few
# aggregates, where a row for each number would take longer than `show` is allowed.
_SCHEMA = """
CREATE TABLE commits (id INTEGER PRIMARY KEY, revision TEXT NOT NULL UNIQUE, parent TEXT,
  time INTEGER NOT NULL, author TEXT NOT NULL, title TEXT NOT NULL);
CREATE TABLE settings (id INTEGER PRIMARY KEY, json TEXT NOT NULL UNIQUE);
CREATE TABLE layouts (id INTEGER PRIMARY KEY, json TEXT NOT NULL UNIQUE);
CREATE TABLE records (commit_id INTEGER NOT NULL REFERENCES commits, part TEXT NOT NULL,
  layout_id INTEGER NOT NULL REFERENCES layouts, plan TEXT NOT NULL, recorded REAL NOT NULL, gap TEXT,
  snapshots TEXT NOT NULL, files TEXT NOT NULL, PRIMARY KEY (commit_id, part));
CREATE INDEX gaps ON records (commit_id, part, gap) WHERE gap IS NOT NULL;
CREATE TABLE numbers (layout_id INTEGER NOT NULL REFERENCES layouts,
  commit_id INTEGER NOT NULL REFERENCES commits, setting_id INTEGER NOT NULL REFERENCES settings,
  json TEXT NOT NULL, PRIMARY KEY (layout_id, commit_id)) WITHOUT ROWID;
CREATE TABLE blobs (name TEXT PRIMARY KEY, data BLOB NOT NULL)
"""


@contextmanager
def connect(path: Path) -> Iterator[sqlite3.Connection]:
    """An empty file becomes a store. The journal is SQLite's default, which leaves one file to copy."""
    try:
        with closing(sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)) as database:
            if not _is_set_up(database, path):
                with transaction(database):
                    if not _is_set_up(database, path):  # another writer may have come first
                        for statement in _SCHEMA.split(";"):
                            database.execute(statement)
                        database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                        database.execute(f"PRAGMA user_version = {VERSION}")
            yield database
    except sqlite3.DatabaseError as error:
        raise _explained(error, path) from None


@contextmanager
def transaction(database: sqlite3.Connection, *, writes: bool = True) -> Iterator[None]:
    if database.in_transaction:
        yield
        return
    database.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
    try:
        yield
        database.commit()
    finally:
        database.rollback()


def _is_set_up(database: sqlite3.Connection, path: Path) -> bool:
    owner, version, tables, programs = database.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master),"
        " (SELECT count(*) FROM sqlite_master WHERE type IN ('view', 'trigger') AND lower(tbl_name) IN"
        " ('commits', 'settings', 'layouts', 'records', 'numbers', 'blobs'))"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if programs or (tables and owner != _APPLICATION_ID):  # a view in a table's place could be endless
        raise InputError(f"{path} is a database, but not a history of trimtab's.", "Name another file.")
    if version > VERSION:
        raise InputError(f"{path} is a store of format {version}, from a newer trimtab.", "Upgrade trimtab.")
    return bool(tables)


def _explained(error: sqlite3.DatabaseError, path: Path) -> InputError | DiskFullError:
    name = getattr(error, "sqlite_errorname", "")
    if name == "SQLITE_FULL":
        return DiskFullError(path)
    if name.startswith("SQLITE_BUSY"):
        return InputError(f"Another program has held {path} for ten minutes.", "End it, and run this again.")
    if name.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_IOERR", "SQLITE_PERM")):
        return InputError(
            f"Can't use {path}: {error}. It is as it was.", "Check its folder's permissions and free space."
        )
    return InputError(
        f"{path} is damaged, or is not a history of trimtab's: {error}.",
        "Put back a copy, or move it aside and import an export.",
    )
