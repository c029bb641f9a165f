"""Keeps history on a git branch: a file for each record and blob, so that a push adds only what is new."""

import hashlib
import random
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from secrets import token_hex

import msgspec

from trimtab.base.errors import InputError
from trimtab.base.model.history import Record, Upkeep
from trimtab.workflows.history.git.command import git, git_line, try_git
from trimtab.workflows.history.store.blobs import LARGEST
from trimtab.workflows.history.store.store import Store
from trimtab.workflows.history.store.transfer import blobs_to_send, merge, outranks

VERSION = 1
LARGEST_RECORD = 64 << 20

_MARKER = "trimtab-history.json"
# GitHub refuses a file over 100 MiB, and a push over 2 GiB. A larger blob is kept as pieces/NAME/0, 1 and so
# on, which a release that knows only blobs/ passes over.
_LARGEST_FILE, _LARGEST_PUSH = 100_000_000, 1 << 30
_TRIES = 8
_RECORDS_AT_ONCE, _BLOBS_AT_ONCE = 5000, 20


class _BranchMarker(msgspec.Struct):
    format: int


@dataclass(frozen=True)
class _BranchContents:
    tip: str | None
    records: dict[str, Record]  # by path
    blobs: dict[str, list[str]]  # git's ids of its pieces, by name


@dataclass(frozen=True)
class Branch:
    root: Path
    remote: str  # "." for a branch of this repository
    name: str

    @staticmethod
    def of(root: Path, remote: str | None, name: str) -> "Branch":
        if git_line(root, "check-ref-format", f"refs/heads/{name}") is None:
            raise InputError(f"'{name}' can't name a branch.", "Choose a name such as trimtab-history.")
        return Branch(
            root, remote or ("origin" if git_line(root, "remote", "get-url", "origin") else "."), name
        )

    def pull(self, store: Store) -> Upkeep:
        theirs = self._fetch()
        if not theirs.tip:
            return Upkeep(warnings=[f"There is no branch {self.name} yet, so nothing was pulled."])
        names = blobs_to_send(theirs.blobs, store.blob_sizes(), binaries=True)
        pieces = self._read([id for name in names for id in theirs.blobs[name]], _BLOBS_AT_ONCE)
        blobs = ((name, b"".join(islice(pieces, len(theirs.blobs[name])))) for name in names)
        return merge(store, theirs.records.values(), blobs)

    def push(self, store: Store, *, binaries: bool) -> Upkeep:
        """In as many pushes as the size needs. The records go last, so that none lacks its files."""
        theirs, sizes, total = self._fetch(), store.blob_sizes(), Upkeep()
        batches = _batches(blobs_to_send(sizes, theirs.blobs, binaries), sizes)
        for batch in batches:
            sent = self._push(store, theirs, batch, with_records=batch is batches[-1])
            total.records += sent.records
            total.blobs += sent.blobs
            total.bytes += sent.bytes
            theirs = theirs if batch is batches[-1] else self._fetch()
        return total

    def _push(self, store: Store, theirs: _BranchContents, blobs: list[str], *, with_records: bool) -> Upkeep:
        """If another job pushes first, it starts again from there. Nothing is forced."""
        for attempt in range(_TRIES):
            ours = store.records() if with_records else ()
            records = [each for each in ours if outranks(each, theirs.records.get(_path(each)))]
            names = [name for name in blobs if name not in theirs.blobs]
            sent = Upkeep(records=len(records), blobs=len(names))
            if not (records or names):
                return sent
            commit, sent.bytes = self._commit(theirs.tip, _files(store, records, names))
            result = try_git(
                self.root,
                "push",
                "--quiet",
                "--no-verify",
                "--",
                self.remote,
                f"{commit}:refs/heads/{self.name}",
            )
            if not result.status:
                return sent
            time.sleep(random.uniform(0, 0.2 * 2**attempt))
            tip, theirs = theirs.tip, self._fetch()
            if theirs.tip == tip:
                break
        raise InputError(
            f"The push to {self.name} failed: {' '.join(result.errors.split())[:400]}",
            "Check that you may push there. The store is as it was.",
        )

    def _fetch(self) -> _BranchContents:
        full, private = f"refs/heads/{self.name}", f"refs/trimtab/{token_hex(8)}"
        if not git(self.root, "ls-remote", "--", self.remote, full):
            return _BranchContents(None, {}, {})
        options = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"]
        git(self.root, "fetch", *options, "--", self.remote, f"+{full}:{private}")
        tip = self._take(private)
        files = self._list(tip)
        if _MARKER not in files:
            raise InputError(
                f"The branch {self.name} holds something other than a history.", "Name another branch."
            )
        paths = [path for path in files if path.startswith("records/")]
        contents = self._read([files[path] for path in (_MARKER, *paths)], _RECORDS_AT_ONCE)
        try:
            if (version := msgspec.json.decode(next(contents), type=_BranchMarker).format) > VERSION:
                raise InputError(
                    f"The branch {self.name} is of format {version}, from a newer trimtab.",
                    "Upgrade trimtab.",
                )
            records = {
                path: msgspec.json.decode(each, type=Record)
                for path, each in zip(paths, contents, strict=True)
            }
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(
                f"The branch {self.name} is damaged: {error}.", "Revert the commit that did it."
            ) from None
        return _BranchContents(tip, records, _blobs_among(files))

    def _list(self, tip: str) -> dict[str, str]:
        """Git's id of each file, by path."""
        files, sizes = {}, Counter[str]()
        for entry in git(self.root, "ls-tree", "-r", "-z", "--long", tip).split(b"\0")[:-1]:
            about, _, path = entry.decode(errors="replace").partition("\t")
            _, kind, id, size = about.split()
            if kind != "blob":
                continue
            most = LARGEST_RECORD if path == _MARKER or path.startswith("records/") else LARGEST
            whole = "/".join(path.split("/")[:2]) if path.startswith("pieces/") else path
            sizes[whole] += int(size)
            if sizes[whole] > most:
                raise InputError(
                    f"{whole} on the branch {self.name} is over the limit of {most:,} bytes.",
                    "Name another branch, or revert the commit that added it.",
                )
            files[path] = id
        return files

    def _take(self, private: str) -> str:
        """A private ref's commit. One ref stays, so that the next fetch brings only what is new."""
        tip = git(self.root, "rev-parse", private).decode().strip()
        try_git(self.root, "update-ref", "refs/trimtab/history", tip)
        git(self.root, "update-ref", "-d", private)
        return tip

    def _read(self, ids: Sequence[str], at_once: int) -> Iterator[bytes]:
        for first in range(0, len(ids), at_once):
            asked = "".join(f"{each}\n" for each in ids[first : first + at_once]).encode()
            answer, at = git(self.root, "cat-file", "--batch", given=asked), 0
            while at < len(answer):
                start = answer.index(b"\n", at) + 1
                at = start + int(answer[at:start].split()[2]) + 1
                yield answer[start : at - 1]

    def _commit(self, parent: str | None, files: Iterable[tuple[str, bytes]]) -> tuple[str, int]:
        """Through git fast-import, which needs no index and no work tree. Gives its id and its bytes."""
        private, message, size = f"refs/trimtab/{token_hex(8)}", "Add to trimtab's history\n", 0
        with tempfile.TemporaryDirectory() as folder, Path(folder, "stream").open("wb") as stream:
            stream.write(f"commit {private}\ncommitter trimtab <> {int(time.time())} +0000\n".encode())
            stream.write(f"data {len(message)}\n{message}".encode())
            stream.write(f"from {parent}\n".encode() if parent else b"")
            for path, data in files:
                stream.write(b"M 100644 inline %b\ndata %d\n%b\n" % (path.encode(), len(data), data))
                size += len(data)
            stream.flush()
            git(self.root, "fast-import", "--quiet", given=Path(stream.name))
        return self._take(private), size


def _path(record: Record) -> str:
    revision = record.commit.revision
    return f"records/{revision[:2]}/{revision}/{hashlib.sha256(record.part.encode()).hexdigest()[:16]}.json"


def _files(store: Store, records: Sequence[Record], blobs: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    yield _MARKER, msgspec.json.encode(_BranchMarker(VERSION))
    yield from ((_path(record), msgspec.json.encode(record)) for record in records)
    for name in blobs:
        if (data := store.blob(name)) is None:
            continue
        if len(data) <= _LARGEST_FILE:
            yield f"blobs/{name[-2:]}/{name}", data
        else:
            for number, start in enumerate(range(0, len(data), _LARGEST_FILE)):
                yield f"pieces/{name}/{number}", data[start : start + _LARGEST_FILE]


def _blobs_among(files: dict[str, str]) -> dict[str, list[str]]:
    pieces = defaultdict(list)
    for path in sorted(files, key=lambda each: (len(each), each)):  # 9 comes before 10
        if path.startswith("pieces/"):
            pieces[path.split("/")[1]].append(files[path])
    return pieces | {path.rpartition("/")[2]: [id] for path, id in files.items() if path.startswith("blobs/")}


def _batches(names: Iterable[str], sizes: dict[str, int]) -> list[list[str]]:
    batches, room = [list[str]()], _LARGEST_PUSH
    for name in names:
        if sizes[name] > room and batches[-1]:
            batches, room = [*batches, []], _LARGEST_PUSH
        batches[-1].append(name)
        room -= sizes[name]
    return batches
