"""The worker: `python -m trimtab.rank.worker FOLDER`."""

import os
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from trimtab.base.errors import InputError, TrimtabError, explained
from trimtab.base.model.progress import Progress, ProgressStep
from trimtab.base.store.files import cache_folder, write_atomically
from trimtab.rank.running import rank_model
from trimtab.rank.watchdog import Watchdog
from trimtab.rank.worker import messages


class _Channel(Progress):
    def __init__(self, folder: Path) -> None:
        self._events, self._stop = (folder / messages.EVENTS).open("ab", buffering=0), folder / messages.STOP

    def send(self, event: messages.Event) -> None:
        if self._stop.exists():
            sys.exit(1)
        self._events.write(msgspec.json.encode(event) + b"\n")

    @contextmanager
    def step(self, title: str) -> Iterator[ProgressStep]:
        self.send(messages.StepStarted(title))
        yield (step := ProgressStep())
        self.send(messages.StepEnded(step.outcome))

    def update(self, detail: str) -> None:
        self.send(messages.Update(detail))


def _work(folder: Path, channel: _Channel) -> messages.RankFinished:
    job = msgspec.json.decode((folder / messages.JOB).read_bytes(), type=messages.Job)
    log = (lambda call: channel.send(messages.Logged(call))) if job.wants_log else None
    try:
        with (folder / messages.OVERDUE).open("w") as evidence:
            watchdog = Watchdog(
                job.request.timeout, evidence, lambda label: channel.send(messages.Calling(label))
            )
            return messages.RankFinished(rank_model(job.request, folder, watchdog, channel, log))
    except OSError as error:
        raise explained(error, folder) from None
    except MemoryError:
        raise InputError("Memory ran out.", "Use smaller inputs, or a lower --subspace-memory.") from None


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that a compiler that it started is ended too
    folder = Path(sys.argv[1])
    channel = _Channel(folder)
    try:
        channel.send(_work(folder, channel))
    except TrimtabError as error:
        channel.send(messages.Failed(error.message, error.hint, error.exit_status))
    except Exception as error:  # the runtimes' own code raises all kinds, on a model that is unsound
        log = cache_folder() / "rank-failure.log"
        write_atomically(log, traceback.format_exc().encode(errors="replace"))
        message = f"The model could not be ranked: {type(error).__name__}: {str(error)[:400]}"
        hint = "If the model runs by itself, this is a fault in trimtab: report it, with the log."
        channel.send(messages.Failed(message, hint, InputError.exit_status, str(log)))
    os._exit(0)  # the runtimes are slow to unload, and can crash while they do


if __name__ == "__main__":
    main()
