"""The parent of a workload's server, as a program of its own.

A daemon leaves its session, and Redis, nginx and PostgreSQL write over their environment, so neither shows
which processes are the server's. They all stay descendants of this subreaper.

It reads the arguments of `handing_over` as a line of JSON. It prints the server's process id, and then a
line for each child that ends: its id, its status and its peak memory. It exits when no child is left. When
its input ends, as when trimtab is killed, it ends them all.
"""

import json
import os
import signal
import sys
import threading
from contextlib import suppress

from trimtab.base.process.hand_over import handing_over, set_subreaper


def main() -> None:
    if sys.platform != "linux":
        raise NotImplementedError
    signal.signal(signal.SIGTERM, lambda *_: None)  # the watchdog's: the children must go first
    set_subreaper(True)
    if not (request := sys.stdin.readline()):
        return
    with handing_over(*json.loads(request)) as server:
        server.start()
    threading.Thread(target=_end_all_with_input, daemon=True).start()
    _report(server.pid)
    with suppress(ChildProcessError):
        while True:
            pid, status, usage = os.wait4(-1, 0)
            _report(pid, os.waitstatus_to_exitcode(status), usage.ru_maxrss * 1024)


def _report(*numbers: int) -> None:
    with suppress(BrokenPipeError):
        os.write(1, " ".join(map(str, numbers)).encode() + b"\n")


def _end_all_with_input() -> None:
    os.read(0, 1)
    from trimtab.base.process.supervise import end_descendants  # slow to import, and seldom needed

    end_descendants()


if __name__ == "__main__":
    main()
