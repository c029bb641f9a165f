"""Starts a workload's server, waits until it is ready, and stops it after the load."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import psutil

from trimtab.base.errors import InputError
from trimtab.base.model.workload import Server, Workload
from trimtab.base.process.capture import append_to_log
from trimtab.base.process.disk import check_disk
from trimtab.base.process.owner import OWNER, own_mark
from trimtab.base.process.run import (
    Environment,
    Finished,
    adjusting_environment,
    environment,
    find_program,
    last_output,
    run,
)
from trimtab.base.process.supervise import Family
from trimtab.base.process.tree_usage import TreeUsage

_CRASHES = ("SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT", "SIGTRAP", "SIGSYS")
_STREAMS = ("stdout", "stderr")
_FIRST_PAUSE, _LONGEST_PAUSE = 0.005, 0.1
_LOOK_SECONDS = 0.02
_SETTLING_SECONDS = 0.1
_GRACE_SECONDS = 1.0
_RUNNER_SECONDS = 10.0  # for the script there to end the server, and say so
_ANSWER_SECONDS, _SHORT_ANSWER_SECONDS = 3.0, 0.2

# The `ready` commands that wait for a server themselves, and so would use up the time of every early try.
_waiting_commands: set[tuple[str, ...]] = set()


class ServerError(InputError):
    def __init__(self, message: str, hint: str, *, timed_out: bool = False) -> None:
        super().__init__(message, hint)
        self.timed_out = timed_out


class RunningServer:
    """All the processes that the `server` command started. reaper.py is their ancestor."""

    def __init__(self, workload: Workload, server: Server, folder: Path, stack: ExitStack) -> None:
        self._workload, self._server = workload, server
        self._folder = folder
        self._first = 0  # the process that the command itself became
        self._statuses: dict[int, int] = {}
        self._peak_bytes = 0
        self._started = threading.Event()
        self._gone = threading.Event()
        self._reaper = subprocess.Popen(
            [sys.executable, "-P", "-m", "trimtab.base.process.reaper"],
            env={**os.environ, OWNER: own_mark()},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        stack.callback(self._end)
        self.usage = stack.enter_context(closing(TreeUsage(self._reaper.pid)))
        reading, writing = os.pipe()
        self._input = stack.enter_context(os.fdopen(reading, "rb"))
        self._holding = stack.enter_context(os.fdopen(writing, "wb"))

    @property
    def peak_bytes(self) -> int:
        """Of its largest process. It is known once the server has stopped."""
        return max(self._peak_bytes, self.usage.peak_bytes)

    @property
    def output(self) -> str:
        return _output_in(self._folder)

    def start(self, argv: list[str], env: dict[str, str]) -> None:
        held = f"/proc/{os.getpid()}/fd/{self._input.fileno()}"
        streams = [held if self._server.is_remote else os.devnull, *(str(self._folder / e) for e in _STREAMS)]
        assert self._reaper.stdin
        self._reaper.stdin.write(json.dumps([argv, streams, str(self._workload.cwd), env]).encode() + b"\n")
        self._started.wait()

    def wait_until_ready(self, env: Environment) -> None:
        deadline, pause = time.monotonic() + self._server.timeout, _FIRST_PAUSE
        while self._server.ready:
            with self.watching(family := Family()):
                tried = _try_ready(
                    self._workload, env, max(deadline - time.monotonic(), _GRACE_SECONDS), family
                )
            self.check_alive("before it was ready")
            if tried.ok:
                break
            if time.monotonic() >= deadline:
                said = f" The server said: {self.output.splitlines()[-1][:300]}" if self.output else ""
                raise self._error(
                    f"was not ready in {self._server.timeout:g} s: its 'ready' command {tried.ending}",
                    f"Check that 'ready' asks this server, or raise 'server_timeout'.{said}",
                    timed_out=True,
                )
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)
        self.settle()

    @contextmanager
    def watching(self, client: Family) -> Iterator[None]:
        """Meanwhile the server's death ends `client`, which might wait for an answer until its timeout."""
        done, discards = threading.Event(), self.usage.discards_children()

        def watch() -> None:
            while not done.wait(
                _LOOK_SECONDS if discards or not self.usage.has_task_clock else _LONGEST_PAUSE
            ):
                if discards:
                    self.usage.sample_discarded()
                self.usage.look_for_lost_children()
                if self._death() is not None and not done.wait(_GRACE_SECONDS):
                    client.end()

        self.usage.look_for_lost_children()
        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()
        self.usage.look_for_lost_children()
        if discards:
            self.usage.sample_discarded()

    def settle(self) -> None:
        """Lets it finish what it is doing, such as ending a worker, or dying."""
        deadline = time.monotonic() + _SETTLING_SECONDS
        while time.monotonic() < deadline and not self._is_idle():
            time.sleep(_FIRST_PAUSE)

    def check_alive(self, when: str) -> None:
        if (status := self._death()) is not None:
            raise self._error(
                f"ended {when}: it {self._ending(status)}",
                "It must run until it gets SIGTERM. Start it by hand to see why.",
            )

    def stop(self, spares_helpers: bool) -> None:
        self._holding.close()
        if self._server.is_remote:
            self._gone.wait(self._server.timeout + _RUNNER_SECONDS)
        else:
            self._terminate(spares_helpers)
        if not self._gone.is_set():
            raise self._error(
                f"did not stop in {self._server.timeout:g} s after SIGTERM, and was killed",
                "Have it exit on SIGTERM, or raise 'server_timeout'.",
                timed_out=True,
            )
        if self._server.is_remote and self._statuses.get(self._first):
            ending = self._ending(self._statuses[self._first])
            raise self._error(f"failed on the runner: it {ending}", "Start it there by hand to see why.")
        if status := self._crash():
            raise self._error(
                f"crashed as it stopped: it {self._ending(status)}",
                "Stop it by hand, with SIGTERM, to see why.",
            )

    def _terminate(self, spares_helpers: bool) -> None:
        """A parent gets SIGTERM before its children, so that it can stop them in its own way.

        The children get it when they are orphaned, or all at once after a grace: a shell puts off its trap
        until its child ends. What a parent starts after that, to clean up, is left to finish.
        """
        started, signalled, grace_is_over = time.monotonic(), set[psutil.Process](), False
        while not self._gone.is_set() and (waited := time.monotonic() - started) < self._server.timeout:
            reaches_all = waited > _GRACE_SECONDS and not grace_is_over
            grace_is_over |= reaches_all
            spares_helpers &= waited < self._server.timeout / 2
            for process in (each for each in self.usage.descendants() if each not in signalled):
                with suppress(psutil.Error, OSError):
                    is_due = reaches_all or process.ppid() == self._reaper.pid
                    if is_due and not (spares_helpers and self._is_helper(process)):
                        signalled.add(process)
                        process.terminate()
            self._gone.wait(_LOOK_SECONDS)

    def _ending(self, status: int) -> str:
        return Finished(status, 0.0, self.output).ending

    def _is_helper(self, process: psutil.Process) -> bool:
        """It has left its process group, and not its session. BOLT's writer of counts does so."""
        pid = process.pid
        return sys.platform == "linux" and pid != self._first and os.getpgid(pid) == pid != os.getsid(pid)

    def _is_idle(self) -> bool:
        with suppress(psutil.Error):
            statuses = {each.status() for each in self.usage.descendants()}
            has_life = bool(statuses - {psutil.STATUS_ZOMBIE})
            return self._gone.is_set() or (has_life and psutil.STATUS_RUNNING not in statuses)
        return False

    def _crash(self) -> int | None:
        crashes = {-getattr(signal, name) for name in _CRASHES}
        return next((each for each in [*self._statuses.values()] if each in crashes), None)

    def _death(self) -> int | None:
        """The status that it ended with. A command that exits 0 and leaves a daemon has not ended."""
        is_gone = self._gone.is_set()
        if status := self._crash() or self._statuses.get(self._first):
            return status
        return [0, *self._statuses.values()][-1] if is_gone else None

    def _error(self, problem: str, hint: str, *, timed_out: bool = False) -> ServerError:
        check_disk(self.output, self._folder)
        message = f"The server `{self._server.command}` {problem.rstrip('.')}."
        return ServerError(message, hint, timed_out=timed_out)

    def _listen(self) -> None:
        assert self._reaper.stdout
        with self._reaper.stdout as lines:
            self._first = int(lines.readline() or 0)
            self._started.set()
            for line in lines:
                pid, status, peak_bytes = map(int, line.split())
                self._statuses[pid], self._peak_bytes = status, max(self._peak_bytes, peak_bytes)
        self._gone.set()

    def _end(self) -> None:
        assert self._reaper.stdin
        if self._server.is_remote:  # its input has ended
            self._gone.wait(_RUNNER_SECONDS)
        self._reaper.stdin.close()
        self._listener.join()
        self._reaper.wait()


@contextmanager
def serving(
    workload: Workload,
    scratch: Path,
    env: Environment,
    ready_env: Environment,
    *,
    log: Path | None = None,
    spares_helpers: bool = False,
) -> Iterator[RunningServer]:
    """Surrounds the load. However that ends, no process of the server is left."""
    server = workload.server
    assert server
    if sys.platform != "linux":
        raise InputError("A workload's 'server' needs Linux.", "Start and stop it in a script of your own.")
    argv = [find_program(workload.subject), *server.argv[1:]]
    _refuse_another_server(workload, server, ready_env)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=scratch)))
        if log:
            stack.callback(lambda: append_to_log(log, f"$ {server.command}\n{_output_in(folder)}"))
        running = RunningServer(workload, server, folder, stack)
        running.start(argv, environment({**workload.env, **env, OWNER: own_mark()}))
        running.wait_until_ready(ready_env)
        yield running
        running.settle()
        running.check_alive("during the load")
        running.stop(spares_helpers)


def _output_in(folder: Path) -> str:
    return "\n".join(filter(None, (last_output(folder / name).strip() for name in _STREAMS)))


def _refuse_another_server(workload: Workload, server: Server, env: Environment) -> None:
    """The load would time that one, and could change its data."""
    if not server.is_asked:
        return
    seconds = _SHORT_ANSWER_SECONDS if server.ready in _waiting_commands else _ANSWER_SECONDS
    tried = _try_ready(workload, env, seconds, Family())
    if tried.timeout:
        _waiting_commands.add(server.ready)
    if tried.ok:
        raise ServerError(
            f"The server `{server.command}` was not started: its 'ready' command passes without it.",
            "Stop the other server that answers, or use another port. 'ready' must fail until this one "
            "answers, so it can't just look for a file that an earlier run leaves.",
        )


def _try_ready(workload: Workload, env: Environment, seconds: float, family: Family) -> Finished:
    assert workload.server
    ready = workload.server.ready
    argv = [find_program(replace(workload, argv=ready)), *ready[1:]]
    with adjusting_environment():
        return run(argv, cwd=workload.cwd, env={**workload.env, **env}, timeout=seconds, family=family)
