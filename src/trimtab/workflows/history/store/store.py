"""Records and blobs, in and out. A record and its blobs go in together or not at all."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.json import decode

from trimtab.base.errors import InputError
from trimtab.base.model.history import Commit, Kept, Metric, Record, Setting
from trimtab.base.store.destinations import check_not_reserved
from trimtab.workflows.history.store.database import connect, transaction

_COMMIT = "revision, parent, time, author, title"
_RECORDS = f"""SELECT {_COMMIT}, part, plan, recorded, gap, snapshots, files,
  settings.json, layouts.json, numbers.json
  FROM commits JOIN records ON records.commit_id = commits.id JOIN numbers USING (layout_id, commit_id)
  JOIN layouts ON layouts.id = layout_id JOIN settings ON settings.id = setting_id"""


class _Layout(msgspec.Struct):
    part: str
    metrics: list[Metric]


class Block(NamedTuple):
    """The records that have the same metrics."""

    metrics: list[Metric]
    commits: list[int]
    settings: list[int]
    values: list[float]  # a record's after another's


class Store:
    def __init__(self, database: sqlite3.Connection, path: Path) -> None:
        self._database = database
        self.path = path

    def transaction(self, *, writes: bool = True) -> AbstractContextManager[None]:
        return transaction(self._database, writes=writes)

    def add(self, record: Record, blobs: Mapping[str, bytes]) -> None:
        """In place of any earlier record of that part and revision."""
        run = self._database.execute
        with self.transaction():
            run(
                f"INSERT OR IGNORE INTO commits ({_COMMIT}) VALUES (?, ?, ?, ?, ?)",
                msgspec.structs.astuple(record.commit),
            )
            (commit,) = run("SELECT id FROM commits WHERE revision = ?", [record.commit.revision]).fetchone()
            layout, setting = (
                self._id("layouts", _Layout(record.part, record.metrics)),
                self._id("settings", record.setting),
            )
            run(
                "DELETE FROM numbers WHERE commit_id = :commit AND layout_id ="
                " (SELECT layout_id FROM records WHERE commit_id = :commit AND part = :part)",
                {"commit": commit, "part": record.part},
            )
            about = (record.plan, record.recorded, record.gap, _json(record.snapshots), _json(record.files))
            run(
                "INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (commit, record.part, layout, *about),
            )
            run("INSERT INTO numbers VALUES (?, ?, ?, ?)", (layout, commit, setting, _json(record.values)))
            for name, data in blobs.items():
                self.put_blob(name, data)

    def _id(self, table: str, value: object) -> int:
        self._database.execute(f"INSERT OR IGNORE INTO {table} (json) VALUES (?)", [text := _json(value)])
        return int(self._database.execute(f"SELECT id FROM {table} WHERE json = ?", [text]).fetchone()[0])

    def records(self, revision: str | None = None) -> Iterator[Record]:
        query = f"{_RECORDS} WHERE revision = ?" if revision else _RECORDS
        return map(_record, self._database.execute(query, [revision] if revision else []))

    def records_lacking(self, kind: str, other: str) -> list[Record]:
        """Those with a snapshot and a metric whose name starts with `kind`, and none with `other`."""
        query = (
            f"{_RECORDS} WHERE instr(layouts.json, ?) AND NOT instr(layouts.json, ?) AND snapshots != '{{}}'"
        )
        return [*map(_record, self._database.execute(query, [f'["{kind}', f'["{other}']))]

    def record(self, revision: str, part: str) -> Record | None:
        row = self._database.execute(
            f"{_RECORDS} WHERE revision = ? AND part = ?", (revision, part)
        ).fetchone()
        return _record(row) if row else None

    def commits(self) -> dict[int, Commit]:
        return {
            row[0]: Commit(*row[1:]) for row in self._database.execute(f"SELECT id, {_COMMIT} FROM commits")
        }

    def settings(self) -> dict[int, Setting]:
        return {
            id: decode(text, type=Setting) for id, text in self._database.execute("SELECT * FROM settings")
        }

    def blocks(self) -> Iterator[Block]:
        layouts = dict(self._database.execute("SELECT * FROM layouts").fetchall())
        for layout, *columns in self._database.execute(
            "SELECT layout_id, group_concat(commit_id), group_concat(setting_id),"
            " group_concat(trim(json, '[]')) FROM numbers WHERE json != '[]' GROUP BY layout_id"
        ):
            yield Block(
                decode(layouts[layout], type=_Layout).metrics, *(decode(f"[{each}]") for each in columns)
            )

    def gaps(self) -> list[tuple[int, str, str]]:
        """Each one's commit, part and reason."""
        return self._database.execute(
            "SELECT commit_id, part, gap FROM records WHERE gap IS NOT NULL"
        ).fetchall()

    def snapshots(self) -> dict[str, dict[str, str]]:
        """By revision and metric."""
        found: dict[str, dict[str, str]] = {}
        query = (
            "SELECT revision, snapshots FROM records JOIN commits ON id = commit_id WHERE snapshots != '{}'"
        )
        for revision, text in self._database.execute(query):
            found.setdefault(revision, {}).update(decode(text))
        return found

    def revisions_like(self, prefix: str) -> list[str]:
        query = "SELECT revision FROM commits WHERE revision >= ? AND revision < ?"
        return [revision for (revision,) in self._database.execute(query, (prefix, f"{prefix}~"))]

    def blob(self, name: str) -> bytes | None:
        row = self._database.execute("SELECT data FROM blobs WHERE name = ?", [name]).fetchone()
        return row[0] if row else None

    def blob_sizes(self) -> dict[str, int]:
        return dict(self._database.execute("SELECT name, length(data) FROM blobs").fetchall())

    def put_blob(self, name: str, data: bytes) -> None:
        self._database.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (name, data))

    def drop_blob(self, name: str) -> None:
        self._database.execute("DELETE FROM blobs WHERE name = ?", [name])

    def shrink(self) -> None:
        self._database.execute("VACUUM")


@contextmanager
def open_store(path: Path, *, create: bool = False) -> Iterator[Store]:
    check_not_reserved(path)
    if create:
        path.parent.mkdir(parents=True, exist_ok=True)
    elif not path.is_file():
        raise InputError(
            f"There is no history at {path}.",
            "Start one with 'trimtab history record', 'backfill' or 'pull'.",
        )
    with connect(path) as database:
        try:
            yield Store(database, path)
        except (msgspec.DecodeError, RecursionError) as error:
            raise sqlite3.DatabaseError(str(error)) from None


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _record(row: tuple[Any, ...]) -> Record:
    part, plan, recorded, gap, snapshots, files, setting, layout, values = row[5:]
    return Record(
        commit=Commit(*row[:5]),
        part=part,
        plan=plan,
        recorded=recorded,
        gap=gap,
        setting=decode(setting, type=Setting),
        metrics=decode(layout, type=_Layout).metrics,
        values=decode(values, type=list[float]),
        snapshots=decode(snapshots, type=dict[str, str]),
        files=decode(files, type=list[Kept]),
    )
