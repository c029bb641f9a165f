"""Records made by hand, for what needs many revisions or odd ones."""

import hashlib

from trimtab.base.model.history import Commit, Metric, Record, Setting
from trimtab.workflows.history.store.store import open_store

SETTING = Setting("GCC 12", "", "a machine")


def revision(number):
    return hashlib.sha1(str(number).encode()).hexdigest()


def made(number, values, part="size/release", title="A change", **more):
    """A metric is exact, and in bytes, unless its name starts with time/."""
    return Record(
        commit=Commit(revision(number), revision(number - 1), 1_700_000_000 + number // 3, "Tester", title),
        part=part,
        metrics=[
            Metric(name, *(("seconds", False) if name[:5] == "time/" else ("bytes", True))) for name in values
        ],
        values=[float(each) for each in values.values()],
        **{"plan": "", "recorded": 1.0, "setting": SETTING, **more},
    )


def store_with(path, records):
    with open_store(path, create=True) as store, store.transaction():
        for record in records:
            store.add(record, {})
    return path


def records_in(path):
    with open_store(path) as store:
        return sorted(store.records(), key=lambda each: (each.commit.revision, each.part))
