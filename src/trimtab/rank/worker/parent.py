"""Starts the worker, relays what it says, and explains its death."""

import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec

from trimtab.base.errors import InputError, TrimtabError
from trimtab.base.model.progress import Progress, ProgressStep
from trimtab.base.model.rank import RankReport, RankRequest
from trimtab.base.process.run import Finished, run
from trimtab.base.store.files import cache_scratch
from trimtab.rank.analysis.collector import Log
from trimtab.rank.worker import messages

_LOOK_SECONDS = 0.02


class _AbandonedError(Exception):
    """Leaves a step that never ended, so that it isn't shown as done."""


class _Relay:
    def __init__(self, folder: Path, progress: Progress, log: Log | None) -> None:
        self.ended = threading.Event()
        self.result: messages.Failed | messages.RankFinished | None = None
        self.title: str | None = None
        self.label: str | None = None
        self._folder, self._progress, self._log = folder, progress, log
        self._steps, self._step = ExitStack(), ProgressStep()

    def follow(self) -> None:
        if sys.platform != "win32":  # a Ctrl-C that this thread took would not wake the one that waits
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
        decoder, line = msgspec.json.Decoder(messages.Event), b""
        try:
            with (self._folder / messages.EVENTS).open("rb") as events:
                while True:
                    is_last_look = self.ended.is_set()
                    while (line := line + events.readline()).endswith(b"\n"):
                        self._relay(decoder.decode(line))
                        line = b""
                    if is_last_look:
                        return
                    self.ended.wait(_LOOK_SECONDS)
        finally:
            (self._folder / messages.STOP).touch()
            with suppress(_AbandonedError), self._steps:
                raise _AbandonedError

    def _relay(self, event: messages.Event) -> None:
        match event:
            case messages.StepStarted(title):
                self.title, self.label = title, None
                self._step = self._steps.enter_context(self._progress.step(title))
            case messages.StepEnded(outcome):
                self._step.outcome = outcome
                self._steps.close()
            case messages.Update(detail):
                self._progress.update(detail)
            case messages.Calling(label):
                self.label = label
            case messages.Logged(call):
                assert self._log
                self._log(call)
            case _:
                self.result = event


def rank_in_worker(request: RankRequest, progress: Progress, log: Log | None) -> RankReport:
    with cache_scratch() as folder, ThreadPoolExecutor(1) as pool:
        (folder / messages.JOB).write_bytes(msgspec.json.encode(messages.Job(request, log is not None)))
        (folder / messages.EVENTS).touch()
        relay = _Relay(folder, progress, log)
        following = pool.submit(relay.follow)
        try:
            # -P, since a model's folder often has one named onnx in it.
            finished = run([sys.executable, "-P", "-m", "trimtab.rank.worker", folder])
        finally:
            relay.ended.set()
        following.result()
        if isinstance(relay.result, messages.RankFinished):
            return relay.result.report
        if failed := relay.result:
            error = TrimtabError(failed.message, failed.hint, Path(failed.log) if failed.log else None)
            error.exit_status = failed.exit_status
            raise error
        overdue = folder / messages.OVERDUE
        if overdue.exists() and overdue.stat().st_size:
            raise InputError(
                f"The model did not finish {relay.label} in {request.timeout:g} s, and was ended.",
                "If it needs longer, raise --timeout.",
            )
        raise _death(finished, relay)


def _death(finished: Finished, relay: _Relay) -> InputError:
    during = f"Running the model on {relay.label}" if relay.label else relay.title or "Starting the runtime"
    return InputError(
        f"{during} failed: its process {finished.ending.rstrip('.')}.",
        "Check that the model runs by itself, with every index in range, and that there is enough memory.",
    )
