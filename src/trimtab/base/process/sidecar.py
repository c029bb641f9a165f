"""A program that runs beside trimtab until its input ends, so that it can't outlive even a killed run."""

import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress

from trimtab.base.process.run import Environment, environment

_LEAVING_SECONDS = 5.0


class Sidecar:
    def __init__(self, argv: Sequence[str], env: Environment) -> None:
        self._child = subprocess.Popen(
            argv,
            env=environment(env),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )

    def answers(self, question: bytes, answer: bytes, seconds: float) -> bool:
        assert self._child.stdin
        assert self._child.stdout
        lines, heard = self._child.stdout, list[bool]()
        listener = threading.Thread(
            target=lambda: heard.append(any(answer in each for each in lines)), daemon=True
        )
        listener.start()
        with suppress(BrokenPipeError):
            self._child.stdin.write(question)
        listener.join(seconds)
        return any(heard)

    def close(self) -> None:
        assert self._child.stdin
        self._child.stdin.close()
        try:
            self._child.wait(_LEAVING_SECONDS)
        except subprocess.TimeoutExpired:
            self._child.kill()
