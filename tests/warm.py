"""Runs `python -m trimtab` as a fork of a process that has done its imports.

Those take longer than most of the commands that the tests run. Each run is still a process of its own, with
its own folder, environment, pipes and exit status.
"""

import atexit
import gc
import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module
from runpy import run_path

# None may load NumPy, whose threads a fork would lose, and which some commands load in a way of their own.
PRELOADED = (
    *("cli.main", "cli.app", "cli.options", "cli.outputs", "workflows.evaluate.workflow"),
    *("workflows.triage.workflow", "workflows.init.workflow", "workflows.history.context"),
    *("report.terminal", "report.html", "report.markdown", "report.files", "report.progress"),
    *("cli.evaluate", "cli.build", "cli.triage", "cli.adopt", "workflows.adopt.workflow"),
    *("cli.tune", "workflows.tune.workflow"),
)
_LONGEST_REQUEST = 1 << 20


def run(arguments, cwd):
    """Gives the exit status, the output and the errors."""
    channel, pipes = _server(), [os.pipe(), os.pipe()]
    request = {"arguments": arguments, "cwd": os.path.abspath(cwd or "."), "env": dict(os.environ)}
    socket.send_fds(channel, [json.dumps(request).encode()], [writing for _, writing in pipes])
    for _, writing in pipes:
        os.close(writing)
    with ThreadPoolExecutor(2) as pool:
        output, errors = pool.map(_read_all, [reading for reading, _ in pipes])
    return int(channel.recv(16)), output, errors


def _read_all(descriptor):
    with open(descriptor) as pipe:
        return pipe.read()


@cache
def _server():
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        # Python sets its streams up for the kind of file that they have at its start.
        server = subprocess.Popen(
            [sys.executable, "-P", __file__, str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
    assert ours.recv(16), server.communicate()[1].decode()
    atexit.register(server.communicate)
    atexit.register(ours.close)
    return ours


def _serve(channel):
    """Returns only in a fork, which is then ready to run its command."""
    for module in PRELOADED:
        import_module(f"trimtab.{module}")
    assert "numpy" not in sys.modules, "evaluate must not load NumPy before it has done its timing"
    templates = import_module("trimtab.report.templating").TEMPLATES
    for name in templates.list_templates():  # compiling them takes longer than filling them in
        templates.get_template(name)
    gc.freeze()
    channel.send(b"ready")
    while True:
        message, pipes, _, _ = socket.recv_fds(channel, _LONGEST_REQUEST, 2)
        if not message:
            sys.exit()
        child = os.fork()
        for stream, pipe in enumerate(pipes, 1):
            if not child:
                os.dup2(pipe, stream)
            os.close(pipe)
        if not child:
            channel.close()
            return json.loads(message)
        channel.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


if __name__ == "__main__":
    request = _serve(socket.socket(fileno=int(sys.argv[1])))
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    if "TEST_CLOCK" in os.environ:  # by its path, since this folder's names would hide other modules
        time.perf_counter = run_path(os.path.join(os.path.dirname(__file__), "clock.py"))["reader"]()
    sys.argv[1:] = request["arguments"]
    import_module("trimtab.__main__")
