"""Loaded into the project's pytest, where trimtab need not be installed.

It picks the tests, and writes a line as each starts and ends, so that a crash or a hang loses no result.
"""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Iterator
from typing import Any

import pytest

_TEXT_KEPT = 8 * 1024

with open(os.environ["TRIMTAB_PYTEST"], encoding="utf-8") as _file:
    _PLAN = json.load(_file)
_ONLY = None if _PLAN["only"] is None else set(_PLAN["only"])
_SKIP, _DONE = set(_PLAN["skip"]), set(_PLAN["done"])
# Opened now, and the clock taken now, since tests may replace both.
_EVENTS = os.open(_PLAN["events"], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
_write, _clock = os.write, time.monotonic
_reports: list[Any] = []


def _tell(kind: str, name: str = "", **more: object) -> None:
    _write(_EVENTS, (json.dumps({"kind": kind, "name": name, "time": _clock(), **more}) + "\n").encode())


def _end(name: str, reports: list[Any], passed: str) -> None:
    failed = [each for each in reports if each.failed]
    text = "\n".join(each.longreprtext for each in failed).encode(errors="replace").decode()
    if len(text) > 2 * _TEXT_KEPT:
        text = (
            f"{text[:_TEXT_KEPT]}\n[{len(text) - 2 * _TEXT_KEPT:,} characters left out]\n{text[-_TEXT_KEPT:]}"
        )
    _tell(
        "failed" if failed else "skipped" if any(each.skipped for each in reports) else passed,
        name,
        text=text,
    )


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: Any) -> Iterator[None]:
    config.option.maxfail = 0
    if not hasattr(config, "workerinput"):
        has_xdist = hasattr(config.option, "numprocesses")
        if has_xdist and _PLAN["jobs"]:
            config.option.numprocesses = _PLAN["jobs"] if _PLAN["jobs"] > 1 else 0
        _tell("session", str(config.rootpath), paths=config.option.file_or_dir, has_xdist=has_xdist)
    yield


def pytest_sessionstart(session: Any) -> None:
    """Collects only the files that hold the chosen tests."""
    if _ONLY is not None:
        files = [session.config.rootpath / name for name in sorted({each.split("::")[0] for each in _ONLY})]
        if all(file.is_file() for file in files):
            session.config.args = [str(file) for file in files]


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector: Any) -> Iterator[None]:
    """Importing a file is its tests' build step: that is where a broken extension module fails."""
    if not isinstance(collector, pytest.File):
        yield
    elif collector.nodeid in _SKIP or collector.nodeid in _DONE:
        collector.collect = list  # type: ignore[method-assign]
        yield
        if collector.nodeid in _SKIP:
            _tell("skipped", collector.nodeid)
    else:
        _tell("collecting", collector.nodeid)
        outcome: Any = yield
        _end(collector.nodeid, [outcome.get_result()], "collected")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[Any]) -> None:
    def is_chosen(name: str) -> bool:
        if _ONLY is not None:
            return name in _ONLY
        excluded = _PLAN["exclude"] and re.search(_PLAN["exclude"], name)
        return bool(re.search(_PLAN["include"] or "", name)) and not excluded

    chosen = [item for item in items if is_chosen(item.nodeid) and item.nodeid not in _DONE]
    for item in chosen:
        if item.nodeid in _SKIP:
            _tell("skipped", item.nodeid)
    items[:] = [item for item in chosen if item.nodeid not in _SKIP]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: Any) -> Iterator[None]:
    _reports.clear()
    _tell("started", item.nodeid)
    yield
    _end(item.nodeid, _reports, "passed")


def pytest_runtest_logreport(report: Any) -> None:
    _reports.append(report)
