"""Runs trimtab again and again, with a fault at one more place each time, until a run meets none.

A place is a path of calls to where trimtab renames a file, commits to a database, or has just seen a program
end that wrote in the work folder. They are found by watching the real run, so a new stage gets its fault with
no change here. Such a program's files are cut to half first, as if the fault had come while it wrote them.

`kill` is a real SIGKILL. `fill` is injected, since a small disk can't be mounted without privileges: from
then on the disk shows no free space, and trimtab can create no file in the work folder.
"""

import errno
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import traceback
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from trimtab.cli.main import dispatch

_LOADED = {
    "evaluate": [],
    "history": ["cli.history.measuring", "workflows.history.record", "workflows.history.context"],
}


@dataclass
class Ordeal:
    places: list[str]
    result: dict

    def met(self, *functions):
        return all(any(f":{name}:" in place for place in self.places) for name in functions)


def ordeal(fault, project, *arguments):
    """Checks how each run ends. `result` is the JSON of the one that finished."""
    done = subprocess.run(
        [sys.executable, "-P", __file__, fault, *arguments, "--json", "-"],
        cwd=project.root,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return Ordeal(**json.loads(done.stdout))


class _Saboteur:
    def __init__(self, fault, seen, tell):
        self.fault, self.seen, self.tell = fault, seen, tell
        self.workdir = Path(".trimtab").resolve()
        self.is_full, self.before, self.program = False, {}, ""

    def install(self):
        sys.addaudithook(self.audit)
        exited, wait4 = subprocess.Popen._handle_exitstatus, os.wait4
        connect, disk_usage, saboteur = sqlite3.connect, shutil.disk_usage, self

        def on_exit(child, *arguments, **options):
            exited(child, *arguments, **options)
            if self.after_program() and self.program == "git":  # unlike many, it checks its writes
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        def on_wait4(*arguments):
            found = wait4(*arguments)
            self.after_program()
            return found

        class Database(sqlite3.Connection):
            def commit(self):
                if self.total_changes and saboteur.strikes("commit"):
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
                super().commit()

        def spilling(*arguments, **options):
            """With so small a cache, a transaction has changed the file before it commits."""
            database = connect(*arguments, factory=Database, **options)
            database.execute("PRAGMA cache_size = 1")
            return database

        subprocess.Popen._handle_exitstatus, os.wait4, sqlite3.connect = on_exit, on_wait4, spilling
        shutil.disk_usage = lambda path: disk_usage(path)._replace(**{"free": 0} if self.is_full else {})

    def audit(self, event, arguments):
        if event == "subprocess.Popen":
            self.program, self.before = Path(arguments[0]).name, self.files()
        elif (event == "os.rename" and self.strikes("rename")) or (
            event == "open"
            and self.is_full
            and arguments[2] & os.O_CREAT
            and str(arguments[0]).startswith(str(self.workdir))
        ):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(arguments[0]))

    def files(self):
        found = {}
        for parent, _, names in os.walk(self.workdir):
            for path in (os.path.join(parent, name) for name in names if not name.endswith(".log")):
                with suppress(FileNotFoundError):
                    found[path] = os.lstat(path).st_mtime_ns
        return found

    def revision(self):
        """Each one that backfill builds has places of its own: a later one starts from the objects before."""
        head = self.workdir / "history/past/tree/.git/HEAD"
        return head.read_text().strip() if head.exists() and head.stat().st_size > 40 else ""

    def after_program(self):
        written = [path for path, time in self.files().items() if self.before.get(path) != time]
        return bool(written) and self.strikes(self.program, written)

    def strikes(self, what, torn=()):
        calls = [
            f"{Path(frame.f_code.co_filename).stem}:{frame.f_code.co_name}:{line}"
            for frame, line in traceback.walk_stack(None)
            if frame.f_globals["__name__"].startswith("trimtab.")
        ]
        place = " ".join([what, *calls, self.revision()])
        if self.is_full or place in self.seen:
            return False
        os.write(self.tell, place.encode())
        for path in (each for each in torn if not os.path.islink(each)):
            os.chmod(path, os.stat(path).st_mode | 0o200)
            os.truncate(path, os.path.getsize(path) // 2)
        if self.fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        self.is_full = True
        return True


def _run_once(fault, arguments, seen):
    """In a fork, which spares each run Python's start. Gives its place, status, output and errors."""
    files = [tempfile.TemporaryFile() for _ in range(3)]  # noqa: SIM115
    if not (child := os.fork()):
        try:
            os.dup2(files[1].fileno(), 1)
            os.dup2(files[2].fileno(), 2)
            _Saboteur(fault, seen, files[0].fileno()).install()
            status = dispatch(arguments)
            sys.stdout.flush()
            os._exit(status)
        except BaseException:
            traceback.print_exc()
            os._exit(99)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    place, output, errors = (os.pread(file.fileno(), 1 << 24, 0).decode() for file in files)
    return place, status, output, errors


def _main(fault, *arguments):
    for module in (
        "cli.app",
        "workflows.evaluate.workflow",
        "report.files",
        "report.terminal",
        *_LOADED[arguments[0]],
    ):
        import_module(f"trimtab.{module}")
    places = []
    while True:
        place, status, output, errors = _run_once(fault, arguments, places)
        story = f"After a fault at {places[-1:]}, and one at {place!r}, it gave {status}:\n{errors}"
        if not place:
            assert status == 0, story
            json.dump({"places": places, "result": json.loads(output)}, sys.stdout)
            return
        assert status == -signal.SIGKILL if fault == "kill" else "The disk is full" in errors, story
        places.append(place)


if __name__ == "__main__":
    _main(*sys.argv[1:])
